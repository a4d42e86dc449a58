# hamgate: every setting, at its default. Edits apply within two seconds, except to listen,
# next_hop, state_dir, database, workers, hostname, relay, tls, lmtp, spamd, milter and web.listen,
# which need a restart. `hamgate config check` tests this file.

# Where to take mail by SMTP: HOST:PORT, "[::1]:PORT" or unix:PATH. null turns a listener off.
listen: 127.0.0.1:10025

# Where mail goes on to: smtp://HOST:PORT, lmtp://HOST:PORT, smtp:unix:PATH, lmtp:unix:PATH or
# maildir:PATH. null is a Maildir in the state folder.
next_hop: null

# The quarantine, labels and models. Relative paths start at this file's folder.
state_dir: ./state

# The probability of spam at which each action starts; null turns one off.
thresholds:
  # Deliver with X-Spam-Flag: YES.
  tag: 0.7
  # Hold the message until someone releases it.
  quarantine: 0.99
  # Refuse with 550. After the queue a refusal would become a bounce, so such mail is held instead.
  reject: null

# Put before the subject of spam, such as "[SPAM]". It breaks DKIM signatures.
subject_tag: null

# Score and record, but deliver everything with only an X-Hamgate header added.
shadow: false

retrain:
  # When to refit the model from the labels: a crontab line in local time, @daily or @every 6h.
  schedule: "0 3 * * *"

learning:
  # The size of the rolling sample of incoming mail, which is kept as hashed features and presumed
  # good unless it is flagged or reported. Imported inboxes may add as many again. 0 keeps none.
  traffic_messages: 5000
  # A message leaves that sample after this long, or after retention.history_days if that is
  # shorter.
  traffic_days: 30

# Processes that filter mail; up to one for each core.
workers: 1

# Your own mail domains. Their people get digests and answers from the bot. With a next_hop and no
# domains, spam is tagged instead of held, since nobody would be told of it.
domains: []

# People whom a fraud might pose as: [Bob Stone]. Outside mail under such a name is suspect.
protected_names: []

# Who owns mail for another address or domain: {sales@example.com: [ann@example.com,
# bob@example.com]}. Postfix's own aliases need not be repeated here.
aliases: {}

people:
  # The folder of Postfix's main.cf, whose alias maps are read with postmap. auto is this machine's
  # Postfix, if it has one. With null, every address that is not in `aliases` counts as one
  # person's.
  postfix: auto

# Tried in order, before all lists: [{name: programs, if: {attachment: "*.iso"}, then: quarantine}].
rules: []

# Senders (addresses or domains) that are always delivered, when they are authenticated. Here and in
# `block`, {file: PATH} stands for the lines of a file.
allow: []

# Senders that are always held.
block: []

# thresholds, allow and block for a domain or a person: {example.com: {thresholds: {tag: 0.8}}}.
policy: {}

# Clients that may connect, besides this machine: [192.0.2.0/24].
trusted_networks: []

# Names of your own servers whose Authentication-Results (SPF, DKIM, DMARC) are believed, where they
# stand above your server's Received field.
trusted_authserv: []

# The DNS resolver for every look-up, as ADDRESS or ADDRESS:PORT; null is the system's.
resolver: null

checks:
  # Check SPF, DKIM, DMARC, ARC, reverse DNS and HELO whenever the mail server names the client.
  authentication: true
  # Seconds that all the DNS look-ups for one message may take. A later answer is no evidence.
  timeout: 3
  # Your own servers that take mail from outside and pass it on, such as a backup MX: [192.0.2.25].
  # For their mail, the client is read from their Received field.
  gateways: []

# DNS lists to ask: spamhaus-zen, spamhaus-dbl, surbl, uribl, dnswl, mailspike, or one of your own
# as {zone: list.example, of: client, weight: 3}. Read their terms first.
dns_lists: []

clamav:
  # Where clamd listens, such as unix:/run/clamav/clamd.ctl. null scans nothing.
  address: null
  # Larger mail is marked as not scanned. Keep it within clamd's StreamMaxLength and MaxFileSize.
  max_size: 25 MB
  # Seconds that one scan may take.
  timeout: 20

outgoing:
  # The folder of signing keys, each named DOMAIN.SELECTOR.key. null is dkim/ in the state folder.
  dkim_keys: null
  # How long to remember whom your people wrote to, as keyed hashes. 0 remembers nobody.
  correspondent_days: 365
  # How long to remember their Message-IDs, by which replies and real bounces are known.
  message_days: 60
  # Alert when one account sends this many spam messages within an hour. 0 never alerts.
  spam_alert: 5

# Our name in greetings; null is this machine's.
hostname: null

# postgresql://USER:PASSWORD@HOST/NAME to share one store between nodes; null is SQLite.
database: null

scoring:
  # full, or spambase for the 57 Spambase features alone.
  features: full
  # Seconds that scoring one message may take.
  timeout: 5
  # When scoring fails: deliver the message marked as unscored, or defer it with 451.
  on_failure: deliver

# How to talk to the next hop.
relay:
  # auto requires STARTTLS and a valid certificate unless the next hop is on this machine.
  starttls: auto
  # Certificates to trust in place of the system's.
  ca_file: null
  # For AUTH, which is never sent in the clear to another machine.
  username: null
  password: null
  # Seconds to wait for a reply. Keep it under the 100 that Postfix gives a before-queue filter.
  timeout: 60

tls:
  # A PEM certificate chain. With one, SMTP and LMTP clients are offered STARTTLS.
  certificate: null
  # Its private key, if that is in another file.
  key: null
  # Refuse mail from clients that do not start TLS.
  required: false

# Take mail by LMTP too.
lmtp:
  listen: null

# Filter as a milter of Postfix or Sendmail, which also shows hamgate the outgoing mail.
milter:
  listen: null
  # Your own machines that send mail without logging in: [192.0.2.0/24]. Their mail is outgoing.
  outgoing_networks: []

# Answer spamc, Exim and spamass-milter; they expect 127.0.0.1:783.
spamd:
  listen: null
  # Take labels (spamc -L) from every client, under any name, without the secret that `setup` hands
  # out.
  open_learning: false

limits:
  # Larger messages get 552. Keep it above your mail server's own limit.
  message_size: 64 MB
  # Mail in transit, over all connections. Past it, large messages get 452 and are tried again.
  memory: 256 MB
  # For each worker. More get 421.
  connections: 2000
  # For each message. More get 452, and the sender brings them in another transaction.
  recipients: 1000
  # How long a client may go without moving a message forward.
  idle_seconds: 300
  # How long one message may take to arrive.
  upload_seconds: 600

retention:
  # Held mail goes after this long, but never before a digest or a listing has shown it.
  quarantine_days: 30
  # Who wrote to whom, the subject and the verdict.
  history_days: 90
  # The scored part of delivered mail, kept so that it can be explained and labelled. 0 keeps none.
  copy_days: 7
  # Labelled samples; null keeps them.
  label_days: null

# More names for mail folders, where yours are not among the usual ones.
folders:
  junk: []
  ham: []
  trash: []

web:
  # The console, the JSON API, /metrics and /healthz.
  listen: 127.0.0.1:10028
  # Where people reach the console through your HTTPS proxy: https://spam.example.com. With it,
  # digests link to each person's own page.
  url: null

bot:
  # Sends digests and takes commands. A bare name stands for that name at each of `domains`.
  address: hamgate
  # People forward missed spam here.
  spam_address: hamgate-spam
  # People forward good mail that was tagged here.
  ham_address: hamgate-ham
  # They get the digest of mail that nobody owns, and may use the admin commands. They must be at
  # one of `domains`. With none, it is postmaster at the first.
  admins: []
  # The language of the bot, the digests and a person's pages, until that person chooses another:
  # en, de, fr or es.
  language: en
  # When to send digests, written like retrain.schedule; null is never.
  digest_schedule: "0 8 * * *"
  # The most held messages in one digest. The rest wait for the next.
  digest_size: 200
  # How long a reply to the bot's mail is obeyed without confirmation.
  token_days: 14
  # Obey mail from a person who logged in to your mail server, which the milter reports. Without
  # this, only replies to the bot's own mail are obeyed unconfirmed.
  trust_authenticated: true
  slack:
    # Turns on the slash command at /chat/slack on web.listen.
    signing_secret: null
    # The member ids of those who may use it. They act as admins.
    users: []
    # An incoming webhook's URL, for alerts.
    webhook: null
  mattermost:
    # Turns on the slash command at /chat/mattermost on web.listen.
    token: null
    # The user ids of those who may use it. They act as admins.
    users: []
    # An incoming webhook's URL, for alerts.
    webhook: null
