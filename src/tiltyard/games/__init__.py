"""The games. Each is a plug-in that the engine is handed."""
