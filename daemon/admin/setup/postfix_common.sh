etc=$(postconf -h config_directory)
stop() { echo "$1" >&2; exit 1; }

# All edits are made to a copy, so a run that stops has changed nothing. The copy is given an old date,
# since postconf waits for a new file to settle.
draft=$(mktemp -d)
trap 'rm -r "$draft"' EXIT
cp "$etc/main.cf" "$etc/master.cf" "$draft"
conf() { (cd "$draft" && touch -t 200001010000 main.cf master.cf); postconf -c "$draft" "$@"; }
get() { conf "$@" 2>/dev/null; }
apply() {
  if postfix status 2>/dev/null; then reload="postfix reload"; else reload=; fi
  for file in main.cf master.cf; do cat "$draft/$file" > "$etc/$file"; done
  $reload
}

# Take out all that hamgate has added. $filtered then names the services that sent it their mail.
without_ours() { printf '%s\n' "$1" | sed -E 's/^\$hamgate_[a-z]+[, ]*//; s/[, ]*\$hamgate_[a-z]+//'; }
remove_hamgate() {
  for name in virtual_alias_maps transport_maps smtpd_milters non_smtpd_milters; do
    theirs=$(without_ours "$(get -h $name)")
    if [ "$theirs" = "$(get -h $name)" ]; then continue; fi
    if [ "$theirs" = "$(get -dh $name)" ]; then conf -X $name; else conf -e "$name = $theirs"; fi
  done
  filtered= queued=
  earlier=$(sed -n 's/^listen=//p' "$etc/hamgate-back-out" 2>/dev/null | tr -d \')
  get -P > "$draft/options"
  while read -r key _ value; do
    service=${key%/*}
    case ${key##*/}=$value in
      content_filter=hamgate:*)
        conf -PX "$key" "$service/receive_override_options"; filtered="$filtered $service" queued=yes;;
      smtpd_proxy_filter="${earlier:-${listen:-none}}")
        conf -PX "$key" "$service/smtpd_proxy_options"; filtered="$filtered $service";;
      hamgate_milter=) conf -PX "$key";;
      smtpd_milters=*'$hamgate_milter') conf -P "$key=$(without_ours "$value")";;
      syslog_name=postfix/from-hamgate) conf -MX "$service";;
    esac
  done < "$draft/options"
  conf -MX hamgate/unix hamgate-cleanup/unix hamgate-discard/unix
  conf -X hamgate_bot hamgate_routes hamgate_milter
}
