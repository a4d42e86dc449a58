// Conveniences. Every page works without them, and none acts on mail.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const load = async (url) => new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");

// Tell the daemon which held mail the admin has had on screen, so that it may expire.
for (const form of all("[data-report-shown]")) {
  const report = () => {
    if (!document.hidden) fetch("/shown", { method: "POST", body: new URLSearchParams(new FormData(form)) });
  };
  if (document.hidden) document.addEventListener("visibilitychange", report, { once: true });
  report();
}

for (const master of all("[data-all]")) {
  const boxes = all("[name=id]", master.form);
  master.form.addEventListener("change", ({ target }) => {
    if (target === master) boxes.forEach((box) => (box.checked = master.checked));
    const count = boxes.filter((box) => box.checked).length;
    master.checked = count === boxes.length;
    master.indeterminate = count > 0 && !master.checked;
    master.form.querySelector("[data-count]").textContent = count ? `${count} selected` : "All";
  });
}

// Sliders move in log odds, which leaves room between 0.99 and 0.9999. Their far end is "off".
for (const form of all("[data-preview]")) {
  let timer, latest;
  const preview = async () => {
    const url = (latest = `/thresholds?${new URLSearchParams(new FormData(form))}`);
    const page = await load(url);
    if (url !== latest) return;
    if (!page.getElementById("effect")) return location.assign(url);
    for (const id of ["spread", "effect"]) {
      document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
    }
    history.replaceState(null, "", url);
  };
  form.addEventListener("input", () => {
    all("#effect button").forEach((button) => (button.disabled = true));
    clearTimeout(timer);
    timer = setTimeout(preview, 150);
  });
  for (const slider of all("[data-for]", form)) {
    const field = form.elements[slider.dataset.for];
    const follow = () => {
      const chance = parseFloat(field.value.replace(",", ".")) / (field.value.includes("%") ? 100 : 1);
      slider.value = chance < 1 ? Math.max(Math.log(chance / (1 - chance)), slider.min) : slider.max;
      slider.ariaValueText = field.value || "off";
    };
    field.addEventListener("input", follow);
    slider.addEventListener("input", () => {
      const chance = 1 / (1 + Math.exp(-slider.value));
      const digits = chance < 0.99 ? (chance < 0.9 ? 2 : 3) : chance < 0.999 ? 4 : 5;
      field.value = slider.value === slider.max ? "" : Number(chance.toFixed(digits));
      slider.ariaValueText = field.value || "off";
    });
    slider.hidden = false;
    follow();
  }
}

if (document.querySelector("[data-waiting]")) {
  setInterval(async () => {
    if (!(await load("/models")).querySelector("[data-waiting]")) location.assign("/models");
  }, 1500);
}

document.addEventListener("click", ({ target }) => {
  all(".confirm[open]").forEach((box) => (box.open = box.contains(target)));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(".confirm[open]").forEach((box) => (box.open = false));
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=checkbox])")) return;
  const rows = all(".rows > li");
  const here = rows.findIndex((row) => row.contains(document.activeElement));
  const keys = {
    "/": () => document.querySelector("[type=search]")?.select(),
    j: () => rows[here + 1]?.querySelector("a").focus(),
    k: () => rows[here - 1]?.querySelector("a").focus(),
    x: () => rows[here]?.querySelector("[name=id]")?.click(),
  };
  if (event.key in keys) {
    event.preventDefault();
    keys[event.key]();
  }
});
