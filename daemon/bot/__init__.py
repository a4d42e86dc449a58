"""The bot: one conversation, reached by mail, chat and the terminal."""
