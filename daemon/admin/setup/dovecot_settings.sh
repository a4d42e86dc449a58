if [ "$version" = 2.3 ]; then
  plugins=$(setting sieve_plugins) extensions=$(setting sieve_global_extensions)
  for name in sieve_imapsieve sieve_extprograms; do
    case $plugins in *$name*) ;; *) plugins="$plugins $name";; esac
  done
  cat > "$ours/dovecot.conf" <<END
protocol lmtp {
  mail_plugins = \$mail_plugins sieve
}
protocol lda {
  mail_plugins = \$mail_plugins sieve
}
protocol imap {
  mail_plugins = \$mail_plugins imap_sieve
  mail_access_groups = \$mail_access_groups $group
}
namespace inbox {
  mailbox $junk {
    auto = subscribe
    special_use = \\Junk
  }
}
plugin {
  $before = $ours/junk.sieve
  sieve_plugins = $plugins
  sieve_global_extensions = $extensions +vnd.dovecot.pipe
  sieve_pipe_bin_dir = $programs
  imapsieve_mailbox${mailbox}_name = *
  imapsieve_mailbox${mailbox}_causes = COPY APPEND
  imapsieve_mailbox${mailbox}_before = file:$ours/moved.sieve
}
END
else
  cat > "$ours/dovecot.conf" <<END
protocol lmtp {
  mail_plugins/sieve = yes
}
protocol lda {
  mail_plugins/sieve = yes
}
protocol imap {
  mail_plugins/imap_sieve = yes
  ${group:+mail_access_groups/$group = yes}
}
namespace inbox {
  mailbox $junk {
    auto = subscribe
    special_use = \\Junk
  }
}
sieve_plugins {
  sieve_imapsieve = yes
  sieve_extprograms = yes
}
sieve_global_extensions {
  vnd.dovecot.pipe = yes
}
sieve_pipe_bin_dir = $programs
sieve_script hamgate_junk {
  type = before
  path = $ours/junk.sieve
}
sieve_script hamgate_moved {
  type = before
  cause = copy append
  path = $ours/moved.sieve
}
END
fi

# These settings extend the site's own, so they are read last.
include="!include_try $ours/dovecot.conf"
if ! grep -qxF "$include" "$main"; then
  [ -z "$(tail -c 1 "$main")" ] || echo >> "$main"
  echo "$include" >> "$main"
fi
sievec -c "$main" "$ours"
doveadm -c "$main" reload
