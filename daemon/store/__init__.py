"""All that hamgate keeps, in SQLite or PostgreSQL through the same code.

Every method blocks and is safe to call from any thread. The first use runs any pending migrations.
"""

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.store.alerts import Alerts
from hamgate.daemon.store.bot import Bot
from hamgate.daemon.store.comparing import Comparing
from hamgate.daemon.store.correspondents import Correspondents
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.history import History
from hamgate.daemon.store.inbox import Inbox
from hamgate.daemon.store.labels import Labels
from hamgate.daemon.store.models import Models
from hamgate.daemon.store.people import People
from hamgate.daemon.store.quarantine import Quarantine
from hamgate.daemon.store.reputation import Reputation
from hamgate.daemon.store.rules import Rules
from hamgate.daemon.store.shared import SharedValues
from hamgate.daemon.store.traffic import Traffic


class Store:
    """One database, with an attribute for each kind of thing that is kept in it."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database.of(settings)
        self.shared = SharedValues(self.database)
        self.quarantine = Quarantine(self.database)
        self.history = History(self.database)
        self.labels = Labels(self.database, self.shared)
        self.traffic = Traffic(self.database)
        self.models = Models(self.database, self.shared)
        self.rules = Rules(self.database, self.shared)
        self.people = People(self.database, self.shared)
        self.comparing = Comparing(self.database)
        self.alerts = Alerts(self.database)
        self.inbox = Inbox(self.database)
        self.correspondents = Correspondents(self.database, self.shared)
        self.reputation = Reputation(self.database, self.correspondents)
        self.bot = Bot(self.database)

    def close(self) -> None:
        self.database.close()
