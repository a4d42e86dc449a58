"""Have Exim ask hamgate about each incoming message, from its DATA ACL.

The report's first line is the value of X-Hamgate, so the ACL follows the thresholds and shadow mode
as they change. The paths and macros are those of Debian's configuration, split or not.
"""

from pathlib import Path

from hamgate.daemon.admin.setup.script import Setup, plain_path, quoted, script, spamd_endpoint, write_file
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.listeners.spamd.replies import SHADOW_NOTE

FOLDER = Path("/etc/exim4")
_RELOAD = "update-exim4.conf && systemctl reload exim4"

_CHECKS = """
stop() { echo "$1" >&2; exit 1; }
exim4 -bV | grep -q Content_Scanning || stop "Install exim4-daemon-heavy, which can scan mail"
[ ! -e exim4.conf ] || stop "exim4.conf replaces Debian's configuration: merge this by hand"
! grep -rqsE '^ *(CHECK_DATA_LOCAL_ACL_FILE|spamd_address) *=' exim4.conf.* conf.d/main ||
  stop "CHECK_DATA_LOCAL_ACL_FILE or spamd_address is in use: merge this by hand"
"""

_ACL = r"""
# Mail from outside is scored. If hamgate does not answer, the sender tries again later.
warn    set acl_m_hamgate =

warn    condition = ${if def:sender_host_address}
        !authenticated = *
        condition = ${if <={$message_size}{@SIZE@}}
        set acl_m_hamgate = waiting
        spam = nobody:true
        set acl_m_hamgate = ${if match{$spam_report}{\N^(probability=[^\n]+)\N}{$1}{waiting}}

defer   condition = ${if eq{$acl_m_hamgate}{waiting}}
        message = The spam filter is unavailable; try again later

warn    condition = ${if def:acl_m_hamgate}
        remove_header = X-Hamgate
        add_header = :at_start:X-Hamgate: $acl_m_hamgate
        condition = ${if match{$spam_report}{@SHADOW@}}
        set acl_m_hamgate =

deny    condition = ${if match{$acl_m_hamgate}{action=reject}}
        message = Refused as spam

warn    condition = ${if def:acl_m_hamgate}
        remove_header = X-Spam : X-Spam-Flag : X-Spam-Status : X-Spam-Score : X-Spam-Level
        add_header = :at_start:X-Spam-Score: $spam_score
        add_header = :at_start:X-Spam-Level: ${length_50:${tr{${sg{$spam_bar}{[^+]}{}}}{+}{*}}}
        add_header = :at_start:X-Spam-Status: ${if >={$spam_score_int}{50}{Yes}{No}}, \
                     score=$spam_score required=5.0
        condition = ${if >={$spam_score_int}{50}}
        add_header = :at_start:X-Spam-Flag: YES
        add_header = :at_start:X-Spam: Yes
"""


def exim(settings: Settings, folder: Path = FOLDER) -> Setup:
    spamd, folder = spamd_endpoint(settings, "Exim asks"), plain_path(folder)
    address = plain_path(Path(spamd.host)) if spamd.port is None else f"{spamd.host} {spamd.port}"
    main, acl = folder / "hamgate.main", folder / "hamgate.acl"
    size = max(settings.limits.message_size - (64 << 10), 1)  # Exim adds the envelope
    include = quoted(f".include_if_exists {main}")
    return script(
        "Have Exim (exim4-daemon-heavy) score incoming mail with hamgate.",
        f"rm {quoted(main)} && {_RELOAD}",
        f"cd {quoted(folder)}{_CHECKS}",
        write_file(acl, _ACL.replace("@SIZE@", str(size)).replace("@SHADOW@", SHADOW_NOTE)),
        write_file(main, f"spamd_address = <; {address}\nCHECK_DATA_LOCAL_ACL_FILE = {acl}"),
        f"""
for file in exim4.conf.localmacros conf.d/main/00_hamgate; do
  grep -qsxF {include} $file || printf '\\n%s\\n' {include} >> $file
  chmod a+r $file
done
{_RELOAD}""",
    )
