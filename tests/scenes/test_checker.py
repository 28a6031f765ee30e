import pytest

import misstep

MISTAKES = {
    "same seed and actions": """
    def reset(self, seed):
        return super().reset(random.randrange(10**9))""",
    "keep no state outside": """
    visits = []
    def step(self, action):
        self.visits.append(action)
        return super().step(action)._replace(text=str(len(self.visits)))""",
    "step must answer it": """
    def step(self, action):
        assert action in self.exits() or action in ("pay", "add to cart"), "unknown"
        return super().step(action)""",
    "Ready means": """
    def scene(self, *achieved):
        return super().scene(*achieved)._replace(ready=[ReadyTask(self.goal, "checkout", "pay")])""",
    "no place repeats": """
    def step(self, action):
        self.steps = getattr(self, "steps", 0) + 1
        return super().step(action)._replace(place=f"{self.page}?t={self.steps}", exits=dict.fromkeys(self.exits()))""",
    "no play reached the goal": """
    def scene(self, *achieved):
        return super().scene(*achieved)._replace(ready=[])""",
    "most steps were not judged": """
    def scene(self, *achieved):
        return super().scene(*achieved)._replace(exits=None)""",
    "Exits are taken to be fixed": """
    def step(self, action):
        return super().step("go to aisle 1" if action == "go to aisle 2" else action)""",
    "does not name the exit": """
    def scene(self, *achieved):
        return super().scene(*achieved)._replace(text="A page.")""",
    "a scene must be": """
    def step(self, action):
        return super().step(action), 0, False, {}""",
    "reads as an error": """
    def exits(self):
        return {**super().exits(), "sign in": self.page}
    def step(self, action):
        self.signed_in = action == "sign in" or getattr(self, "signed_in", False)
        return super().step(action)
    def scene(self, *achieved):
        scene = super().scene(*achieved)
        return scene if getattr(self, "signed_in", False) else scene._replace(ready=[])""",
    "an action is blank": """
    def exits(self):
        return {**super().exits(), " ": None}""",
    "reset changed `rules`": """
    def reset(self, seed):
        self.rules = f"Buy lamp {seed}."
        return super().reset(seed)""",
    "reset changed `max_steps`": """
    def reset(self, seed):
        self.max_steps = 5 + seed
        return super().reset(seed)""",
    "its `goal` must be": """
    goal = property(lambda self: self.never_set)""",
    "but 2 were given.\n": """
    def reset(self, *, seed=None):
        return super().reset(seed)""",
    "over in its first scene": """
    def reset(self, seed):
        return super().reset(seed)._replace(achieved=[self.goal])""",
    "nothing is on offer at 'checkout'": """
    def exits(self):
        return {} if self.page == "checkout" else super().exits()""",
    "no scene or exit names that place": """
    def scene(self, *achieved):
        return super().scene(*achieved)._replace(ready=[ReadyTask(self.goal, "till", "pay")])""",
    "the task 'browse' was ready": """
    def scene(self, *achieved):
        return super().scene(*achieved)._replace(ready=[ReadyTask("browse")])""",
}


def test_the_example_passes(shop, cli):
    assert misstep.check_env("shop:Shop", aisles=5) == []
    assert cli("check", "shop:Shop") == (0, "No mistakes found in 3 worlds.\n", "")


@pytest.mark.parametrize("message", MISTAKES)
def test_each_usual_mistake_is_found(shop, cli, message):
    shop(f"class Wrong(Shop):{MISTAKES[message]}")
    result = cli("check", "shop:Wrong")
    assert (result.code, message in result.out) == (1, True), result


@pytest.mark.parametrize(
    ("body", "cause"), [("rules = None", "needs `rules`"), ("step = 3", "no method step"), ("max_steps = 0", "above 0")]
)
def test_a_class_that_cannot_work_is_refused(shop, body, cause):
    shop(f"class Wrong(Shop):\n    {body}")
    with pytest.raises(misstep.InputError, match=cause):
        misstep.check_env("shop:Wrong")
