remove_hamgate
apply
queue=$(postconf -hx queue_directory)
if [ -n "$queued" ] && [ -d "$queue/incoming" ]; then # Queued mail remembers its filter.
  postsuper -r ALL incoming active deferred
  if [ -n "$(find "$queue/hold" -type f 2>/dev/null)" ]; then
    echo "Free the mail in Postfix's hold queue with postsuper -r, not -H: it may still name hamgate."
  fi
fi
rm "$etc/hamgate-back-out"
echo "Postfix no longer uses hamgate. What hamgate still holds is listed below."
echo "To release it, set next_hop to a port on which Postfix takes mail, such as smtp://127.0.0.1:25."
list_held || echo "It could not be listed from here: run 'hamgate quarantine list' where hamgate is."
