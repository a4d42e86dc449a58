stop() { echo "$1" >&2; exit 1; }
version=$(doveconf -c "$main" -n | sed -n '1s/^# \(2\.[34]\)\..*/\1/p')
[ -n "$version" ] || stop "This is written for Dovecot 2.3 and 2.4"
command -v sievec >/dev/null && [ -x /usr/bin/python3 ] || stop "Install dovecot-sieve and python3"

# Start from the site's own settings, without those of an earlier run.
umask 022
rm -f "$ours/dovecot.conf" "${main%/*}/conf.d/95-hamgate.conf"
if [ "$version" = 2.3 ]; then prefix=plugin/; else prefix=; fi
setting() { doveconf -c "$main" -h "$prefix$1"; }

# Dovecot 2.3 numbers its scripts and mailboxes, and stops reading at the first number that is missing.
before=sieve_before number=1 mailbox=1
if [ "$version" = 2.3 ]; then
  while [ -n "$(setting $before)" ]; do number=$((number + 1)) before=sieve_before$number; done
  while [ -n "$(setting imapsieve_mailbox${mailbox}_name)" ]; do mailbox=$((mailbox + 1)); done
fi
programs=$(setting sieve_pipe_bin_dir)
programs=${programs:-$ours/bin}
mkdir -p "$ours/bin" "$programs"
[ "$programs" = "$ours/bin" ] || ln -sf "$ours/bin/hamgate-moved" "$programs/hamgate-moved"

# Only Dovecot's IMAP processes are given the group that can read the secret. Logins are not.
(umask 077 && printf '%s\n' "$secret" > "$ours/secret")
group=
if [ "$(id -u)" = 0 ]; then
  group=hamgate-moves
  groupadd -rf $group && chgrp $group "$ours/secret" && chmod 640 "$ours/secret"
fi
