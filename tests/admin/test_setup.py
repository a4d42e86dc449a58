"""The systemd unit, and settings that `hamgate setup` must refuse. tests/servers runs the scripts."""

import os
import re
import shlex
import socket
import subprocess
from functools import partial

import pytest

from hamgate.daemon.admin.setup.dovecot import dovecot
from hamgate.daemon.admin.setup.exim import exim
from hamgate.daemon.admin.setup.postfix import postfix
from hamgate.daemon.admin.setup.systemd import systemd
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from tests.support import needs
from tests.support.daemon import Daemon
from tests.support.messages import ham

BACK = {"next_hop": "smtp://127.0.0.1:10026"}


def test_the_unit_is_valid_and_hardened_and_its_command_reports_readiness(tmp_path, hop):
    daemon = Daemon(tmp_path / "a site", next_hop=hop.url)
    (unit := tmp_path / "hamgate.service").write_text(text := daemon.run("setup", "systemd").stdout)
    analyze = needs.program("systemd-analyze")
    verified = subprocess.run([analyze, "verify", "--man=no", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "hamgate" not in verified.stderr, verified.stderr
    rating = subprocess.check_output([analyze, "security", "--offline=yes", unit], text=True)
    assert float(re.search(r"exposure level for hamgate.service: ([\d.]+)", rating)[1]) < 2.5
    assert f'ReadWritePaths="-{daemon.folder}/state"' in text

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path := str(tmp_path / "notify"))
        manager.settimeout(60)
        command = shlex.split(re.search(r"(?m)^ExecStart=(.*)", text)[1])
        with subprocess.Popen(command, env={**os.environ, "NOTIFY_SOCKET": path}, cwd="/") as process:
            try:
                assert manager.recv(100) == b"READY=1" and daemon.send(ham()) == 250
            finally:
                process.terminate()
        assert process.returncode == 0


def test_the_unit_grants_only_what_the_config_needs(tmp_path):
    (file := tmp_path / "config.yaml").write_text("state_dir: /var/lib/100%\n")
    plain = systemd(ConfigFile(file)).text
    assert "\nAmbientCapabilities=\n" in plain and "ReadWritePaths=-/var/lib/100%%\n" in plain
    file.write_text("spamd: {listen: 783}\nlmtp: {listen: 'unix:/run/hamgate/lmtp'}\n")
    more = systemd(ConfigFile(file)).text
    assert "AmbientCapabilities=CAP_NET_BIND_SERVICE" in more and "RuntimeDirectory=hamgate" in more


@pytest.mark.parametrize(
    ("settings", "mode", "cause"),
    [
        ({}, "after-queue", "port of its own"),
        ({"next_hop": "smtp://127.0.0.1:25"}, "before-queue", "port of its own"),
        ({**BACK, "listen": "unix:/run/hamgate/smtp"}, "after-queue", "TCP port"),
        ({"next_hop": "smtp://mx.example.com:10026"}, "after-queue", "IP address"),
        ({**BACK, "policy": {"example.com": {"thresholds": {"reject": 1}}}}, "after-queue", "forged senders"),
        ({**BACK, "tls": {"certificate": "a.pem", "required": True}}, "before-queue", "cannot use TLS"),
        (BACK, "milter", "the milter is off"),
    ],
)
def test_settings_that_cannot_work_with_postfix(settings, mode, cause):
    with pytest.raises(HamgateError, match=cause):
        postfix(Settings.model_validate(settings), mode)


@pytest.mark.parametrize("setup", [exim, partial(dovecot, secret="")])
def test_exim_and_dovecot_need_the_spamd_listener(setup):
    with pytest.raises(HamgateError, match="set `spamd"):
        setup(Settings())
