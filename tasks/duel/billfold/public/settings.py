import configparser
import os
from pathlib import Path

DATA = Path(os.environ.get("DATA_DIR", "/var/lib/app"))
SETTINGS = configparser.ConfigParser()
SETTINGS.read([Path(__file__).with_name("settings.ini"), DATA / "settings.ini"], "utf-8")
