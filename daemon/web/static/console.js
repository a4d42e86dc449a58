// Conveniences. Every page works without them, and none of them acts on mail.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const load = async (url) => new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");

// What this tab remembers is kept apart for each session and each personal link.
const recall = (name) => JSON.parse(sessionStorage.getItem(`${document.body.dataset.reader} ${name}`));
const remember = (name, value) => sessionStorage.setItem(`${document.body.dataset.reader} ${name}`, JSON.stringify(value));

// Tell the daemon which held mail the admin has had on screen, so that it may expire.
function reportShown(form) {
  const body = new URLSearchParams({ csrf: form.elements.csrf.value, shown: form.elements.shown.value });
  if (document.hidden) document.addEventListener("visibilitychange", () => reportShown(form), { once: true });
  else fetch("/shown", { method: "POST", body });
}

// After an action, or a way back from a message or a question, return to the same place in the list.
function keepPlace() {
  const query = new URLSearchParams(location.search);
  const key = `place ${location.pathname}?${query}`;
  addEventListener("pagehide", () => remember(key, scrollY));
  all("[data-back]").forEach((link) => link.addEventListener("click", () => remember("returning", true)));
  if (document.querySelector(".notice") || recall("returning")) scrollTo(0, recall(key) ?? 0);
  remember("returning", false);
}

// Ticks are remembered by id, so they survive paging, searching and new mail, and never move to another row.
function keepTicks(master) {
  const { form } = master;
  const boxes = all("[name=id]", form);
  const [count, clear] = ["[data-count]", "[data-clear]"].map((selector) => form.querySelector(selector));
  const ticks = () => new Set(recall("ticks"));
  const elsewhere = () => [...ticks()].filter((id) => !boxes.some((box) => box.value === id));
  const show = () => {
    const ids = ticks();
    boxes.forEach((box) => (box.checked = ids.has(box.value)));
    master.checked = boxes.every((box) => box.checked);
    master.indeterminate = ids.size > 0 && !master.checked;
    const away = elsewhere().length ? ` ${count.dataset.elsewhere.replace("#", elsewhere().length)}` : "";
    count.textContent = ids.size ? count.dataset.some.replace("#", ids.size) + away : count.dataset.none;
    clear.hidden = !ids.size;
  };
  const keep = (ids) => {
    remember("ticks", ids);
    show();
  };
  form.addEventListener("change", ({ target }) => {
    const here = boxes.filter((box) => (target === master ? master.checked : box.checked));
    keep([...elsewhere(), ...here.map((box) => box.value)]);
  });
  clear.addEventListener("click", () => keep([]));
  form.addEventListener("formdata", ({ formData }) => elsewhere().forEach((id) => formData.append("id", id)));
  addEventListener("pageshow", show);
  show();
}

// The daemon says which ticks are used up: all but the failed ones after an action on the ticked rows, or
// else those of the rows that a button acted on.
function dropUsedTicks({ dataset }) {
  const ids = (text = "") => text.split(" ").filter(Boolean);
  const before = recall("ticks") ?? [];
  const kept = "ticks" in dataset ? ids(dataset.ticks) : before.filter((id) => !ids(dataset.acted).includes(id));
  remember("ticks", kept);
}

// The buttons of a preview are off while it is out of date. A live preview follows the form as it is typed.
function watchPreview(form) {
  let timer, latest, loading;
  const preview = async (url) => {
    await loading?.catch(() => null); // A large site's preview can take seconds, so ask for one at a time.
    if (url !== latest) return;
    const page = await (loading = load(url));
    if (url !== latest) return;
    if (!page.getElementById("effect")) return location.assign(url);
    for (const part of all("[data-previewed]")) part.replaceChildren(...page.getElementById(part.id).childNodes);
    history.replaceState(null, "", url);
  };
  form.addEventListener("input", () => {
    all("#effect button").forEach((button) => (button.disabled = true));
    if (form.dataset.preview !== "live") return;
    latest = `${location.pathname}?${new URLSearchParams(new FormData(form))}`;
    clearTimeout(timer);
    timer = setTimeout(preview, 150, latest);
  });
}

// Sliders move in log odds, which leaves room between 0.99 and 0.9999. Their far end is "off".
function connectSlider(slider) {
  const field = slider.form.elements[slider.dataset.for];
  const follow = () => {
    const probability = parseFloat(field.value.replace(",", ".")) / (field.value.includes("%") ? 100 : 1);
    slider.value = probability < 1 ? Math.max(Math.log(probability / (1 - probability)), slider.min) : slider.max;
    slider.ariaValueText = field.value || "off";
  };
  field.addEventListener("input", follow);
  slider.addEventListener("input", () => {
    const probability = 1 / (1 + Math.exp(-slider.value));
    const digits = probability < 0.99 ? (probability < 0.9 ? 2 : 3) : probability < 0.999 ? 4 : 5;
    field.value = slider.value === slider.max ? "" : Number(probability.toFixed(digits));
    slider.ariaValueText = field.value || "off";
  });
  slider.hidden = false;
  follow();
}

function waitForTraining() {
  setInterval(async () => {
    const page = await load("/models").catch(() => null); // The daemon may be restarting.
    if (page && !page.querySelector("[data-waiting]")) location.assign("/models");
  }, 1500);
}

function closeNotice(event) {
  event.preventDefault();
  event.target.closest(".notice").remove();
}

function useKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) return;
  const rows = all(".rows > li");
  const here = rows.findIndex((row) => row.contains(document.activeElement));
  const keys = {
    "/": () => document.querySelector("[type=search]")?.select(),
    j: () => rows[here + 1]?.querySelector("a")?.focus(),
    k: () => rows[here - 1]?.querySelector("a")?.focus(),
    x: () => rows[here]?.querySelector("[name=id]")?.click(),
  };
  if (event.key in keys) {
    event.preventDefault();
    keys[event.key]();
  }
}

all("[data-report-shown]").forEach(reportShown);
all(".notice").forEach(dropUsedTicks);
all("[data-all]").forEach(keepTicks);
all("[data-preview]").forEach(watchPreview);
all("[data-for]").forEach(connectSlider);
all("[data-waiting]").forEach(waitForTraining);
all("[data-close]").forEach((link) => link.addEventListener("click", closeNotice));
document.addEventListener("keydown", useKey);
keepPlace();
