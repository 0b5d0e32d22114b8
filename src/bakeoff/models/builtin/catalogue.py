"""The built-in models, by name."""

from bakeoff.models.builtin.catboost import CatBoost
from bakeoff.models.builtin.dummy import Dummy
from bakeoff.models.builtin.ebm import Ebm
from bakeoff.models.builtin.gam import Gam
from bakeoff.models.builtin.glm import Glm
from bakeoff.models.builtin.hgb import Hgb
from bakeoff.models.builtin.kernel import Kernel
from bakeoff.models.builtin.lightgbm import DerivedLightGbm, LightGbm
from bakeoff.models.builtin.logreg import LogReg
from bakeoff.models.builtin.mlp import Mlp
from bakeoff.models.builtin.recipe import Recipe
from bakeoff.models.builtin.rf import Forest
from bakeoff.models.builtin.ridge import Ridge
from bakeoff.models.builtin.xgboost import XgBoost

RECIPES: dict[str, Recipe] = {
    "logreg": LogReg(),
    "ridge": Ridge(),
    "glm": Glm(),
    "gam": Gam(),
    "ebm": Ebm(),
    "rf": Forest(),
    "lightgbm": LightGbm(),
    "lightgbm_derived": DerivedLightGbm(),
    "xgboost": XgBoost(),
    "catboost": CatBoost(),
    "hgb": Hgb(),
    "kernel": Kernel(),
    "mlp": Mlp(),
    "dummy": Dummy(),
}
