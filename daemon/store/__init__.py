"""All that hamgate keeps, in SQLite or PostgreSQL through the same code.

Every method blocks and is safe to call from any thread. The first use runs any pending migrations.
"""

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.store.alerts import Alerts
from hamgate.daemon.store.bot import Bot
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.history import History
from hamgate.daemon.store.inbox import Inbox
from hamgate.daemon.store.labels import Labels
from hamgate.daemon.store.marks import Marks
from hamgate.daemon.store.models import Models
from hamgate.daemon.store.quarantine import Quarantine
from hamgate.daemon.store.rules import Rules


class Store:
    def __init__(self, settings: Settings) -> None:
        self.database = Database.of(settings)
        self.marks = Marks(self.database)
        self.quarantine = Quarantine(self.database)
        self.history = History(self.database)
        self.labels = Labels(self.database, self.marks)
        self.models = Models(self.database, self.marks)
        self.rules = Rules(self.database, self.marks)
        self.alerts = Alerts(self.database)
        self.inbox = Inbox(self.database)
        self.bot = Bot(self.database)

    def close(self) -> None:
        self.database.engine.dispose()
