# A service in a chroot reaches only the sockets under Postfix's queue folder.
queue=$(get -hx queue_directory)
case $milter in
  *"unix:$queue"/*) milter=$(echo "$milter" | sed "s|unix:$queue/|unix:|");;
  *unix:*)
    ! get -M | awk '$5 == "y" && ($8 == "smtpd" || $8 == "cleanup")' | grep -q . ||
      stop "Postfix runs in a chroot: make milter.listen a TCP port, or a socket under $queue";;
esac

# The milter signs, and does not filter, the mail of a service that calls itself ORIGINATING.
names=$(get -hx milter_macro_daemon_name; for service in $fronts; do setting "$service" milter_macro_daemon_name; done)
case $names in
  *ORIGINATING*) stop "Mail from outside would count as outgoing: set milter_macro_daemon_name only for submission";;
esac

# The milter comes after the site's own, for sendmail and for every smtpd that runs milters.
lacks_ours() { ! get -hx "$@" | grep -qF "$milter"; }
conf -e "hamgate_milter = $milter"
case $(get -h smtpd_milters) in
  *non_smtpd_milters*) lists="non_smtpd_milters smtpd_milters";;
  *) lists="smtpd_milters non_smtpd_milters";;
esac
for name in $lists; do
  if lacks_ours $name; then conf -e "$name = $(get -h $name | sed 's/.$/&, /')\$hamgate_milter"; fi
done
get -P '*/*/smtpd_milters' > "$draft/options"
while read -r key _ value; do
  case $key in
    *submission*/inet/* | *smtps/inet/* | *587/inet/* | *465/inet/*) ;;
    *) [ -n "$value" ] || echo "$fronts " | grep -qF " ${key%/*} " || continue;;
  esac
  if lacks_ours -P "$key"; then conf -P "$key=$(echo "${value:+$value,}" | tr -s ' ,' ,)\$hamgate_milter"; fi
done < "$draft/options"
