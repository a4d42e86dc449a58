# Before the queue, Postfix shows milters no message, and ignores these actions in access tables.
actions='(DISCARD|HOLD|FILTER|REDIRECT|BCC)'
instead="which Postfix ignores before the queue: use --milter instead"
for service in $fronts; do
  [ -z "$(setting "$service" smtpd_milters)" ] ||
    stop "Before the queue, your smtpd_milters would see no message: use --milter instead"
  restrictions "$service" > "$draft/restrictions"
  found=$(grep -Eio "[=:{] *$actions([ ,}]|\$)" "$draft/restrictions" | tr -cd 'A-Za-z\n' | head -n 1)
  [ -z "$found" ] || stop "The restrictions of $service use $found, $instead"
  for table in $(tr ', ' '\n\n' < "$draft/restrictions" | grep -E '^[a-z]+:[^{]' | sed 's/^proxy://'); do
    case $table in
      static:*) continue;;
      regexp:* | pcre:* | cidr:* | texthash:*) cat "${table#*:}";;
      hash:* | btree:* | lmdb:* | cdb:* | dbm:*) postmap -s "$table" 2>/dev/null || cat "${table#*:}";;
      *) echo "Make sure that $table never answers $actions, $instead" >&2;;
    esac > "$draft/table"
    found=$(grep -Ei "^(!?/.*/[a-z]*|[^#[:space:]]*)[[:space:]]+$actions([[:space:]]|\$)" "$draft/table" | head -n 1)
    [ -z "$found" ] || stop "$table has '$found', $instead"
  done
done
