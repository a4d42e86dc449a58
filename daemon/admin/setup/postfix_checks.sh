remove_hamgate

setting() { { get -Phx "$1/$2"; get -hx "$2"; } | head -n 1 | sed "s|$draft|$etc|g"; }
restrictions() {
  for step in client helo sender relay recipient data end_of_data; do
    setting "$1" smtpd_${step}_restrictions
  done
  for class in $(setting "$1" smtpd_restriction_classes | tr , ' '); do setting "$1" "$class"; done
}

# Find the services that take mail from outside.
fronts=
for service in $services; do
  if [ "$(get -Fh "$service/command" | cut -d' ' -f1)" = smtpd ]; then fronts="$fronts $service"; fi
done
[ -n "$fronts" ] || stop "master.cf has no smtpd at $services: name yours with --service"
fronts="$filtered $fronts"

# Never take over a port, or switch off another filter, unasked.
for port in $ports; do
  taken=$(get -M | awk -v port="$port" '$2 == "inet" && $1 ~ "(^|:)" port "$" { print $1 }')
  [ -z "$taken" ] || stop "master.cf already has a service at $taken: give hamgate another port than $port"
done
for service in $fronts; do
  for name in content_filter smtpd_proxy_filter receive_override_options; do
    value=$(setting "$service" $name)
    case $mode/$name=$value in
      milter/receive_override_options=*no_milters*) ;;
      *= | *=no_address_mappings | milter/receive_override_options=*) continue;;
    esac
    stop "Remove $name = $value first"
  done
done
