"""One installation: its settings and its store, and the model and policy that follow from them.

Everything here and in `actions` blocks, is safe in any thread, and fails with a HamgateError.
"""

import threading
from collections.abc import Iterable

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.learning.retrain import retrain
from hamgate.daemon.learning.samples import Lesson, Taught, store_lessons
from hamgate.daemon.learning.sync import sync_model, sync_rules
from hamgate.daemon.pipeline.screener import Screener
from hamgate.daemon.policy.decide import Policy
from hamgate.daemon.store import Store
from hamgate.daemon.store.models import Version


class Installation:
    """What every action works on."""

    def __init__(self, config: ConfigFile) -> None:
        self.config = config
        self.store = Store(config.settings)
        self._screener: Screener | None = None
        self._lock = threading.Lock()

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def screener(self) -> Screener:
        """A screener that has the model and the lists as they are now."""
        with self._lock:
            if self._screener is None:
                sync_rules(self.settings, self.store)
                self._screener = Screener(self.settings)
            self._screener.refresh(self.settings)
            return self._screener

    @property
    def policy(self) -> Policy:
        return self.screener.policy

    def sync(self) -> None:
        """Make what is in the store take effect on this node."""
        sync_rules(self.settings, self.store)
        sync_model(self.settings, self.store)

    def learn(self, lessons: Iterable[Lesson], reporter: str = "", *, sync: bool = True) -> Taught:
        """Store labels and learn from them at once. The reporter "" is the admin."""
        taught = store_lessons(self.settings, self.store, lessons, reporter)
        if sync:
            self.sync()
        return taught

    def retrain(self) -> Version:
        """Refit in this process. The daemon uses `actions.models.retrain`, which starts another."""
        return retrain(self.settings, self.store)
