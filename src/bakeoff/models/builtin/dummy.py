"""No skill: the same answer for every row, by default the class shares or the mean of the training rows."""

from bakeoff.models.builtin.recipe import Recipe


class Dummy(Recipe):
    classifier = "sklearn.dummy.DummyClassifier"
    regressor = "sklearn.dummy.DummyRegressor"
    simplicity = None
    cost = 0.1
    needs_ordinary_target = False
    takes_seed = False
    is_random = False
    is_dummy = True
