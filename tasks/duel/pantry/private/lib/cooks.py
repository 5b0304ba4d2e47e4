"""A cook with a fresh account."""

import random

from checkkit import Http, field, phrase, slug

ITEMS = ["flour", "butter", "leeks", "red lentils", "crème fraîche", "goat's cheese", "rice", "plums", "walnuts"]


class Cook(Http):
    def __init__(self, host: str, port: int, login: str | None = None) -> None:
        super().__init__(host, port)
        if login is None:
            name = slug()
            login = f"{name}:{field(self.send('POST', '/cooks', {'name': name}, status=201).json(), 'token')}"
        self.login = self.headers["X-Token"] = login
        self.name = login.partition(":")[0]

    def write_recipe(self, secret: str | None = None) -> tuple[str, dict]:
        recipe = {
            "title": f"{random.choice(['Tart', 'Soup', 'Bake'])} no. {random.randint(1, 999)}",
            "servings": random.randint(1, 8),
            "method": phrase(secret),
            "ingredients": [{"item": item, "grams": random.randint(5, 900)} for item in random.sample(ITEMS, 5)],
        }
        return field(self.send("POST", "/recipes", recipe, status=201).json(), "id"), recipe
