"""The only types that a stored fit may hold. Their names and fields are part of its format."""

from outlay.estimators.diagnostics import Convergence
from outlay.estimators.packing import Packed
from outlay.estimators.purchases.covariates import Covariate, Scaling
from outlay.estimators.purchases.extended.activity import Activity, Influences, Usual
from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.extended.seasons import Calendar, Months, Patterns
from outlay.estimators.purchases.history import Purchases, Speeds
from outlay.estimators.purchases.paper.coefficients import Layout
from outlay.estimators.purchases.paper.comparison import Scored
from outlay.estimators.purchases.paper.model import Effects, Model
from outlay.estimators.purchases.paper.ordinates import Ordinates
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.paper.priors import Prior
from outlay.estimators.purchases.paper.spells import Spells, Trait, Units
from outlay.estimators.response.lift import Lift
from outlay.estimators.response.strength import StrengthDraws
from outlay.fitting import Ahead, Estimates
from outlay.planning.evidence import Finding
from outlay.planning.valuation import Outlook
from outlay.presets.extended import ExtendedPreset
from outlay.presets.paper import PaperPreset
from outlay.reading.contact_log import ContactLog
from outlay.reading.covariates import Covariates
from outlay.reading.ids import Ids
from outlay.reading.logs import Logs
from outlay.reading.milestones import Milestones
from outlay.reading.periods import Periods
from outlay.reading.table import Part, Table
from outlay.reading.traits import Traits
from outlay.reading.transactions import PurchaseLog
from outlay.verdicts import Check
from outlay.wallets.planning import PlanWallets

_READ = (Logs, PurchaseLog, ContactLog, Traits, Table, Part, Ids, Periods, Milestones)
_EXTENDED = (ExtendedPreset, Posterior, Activity, Purchases, Speeds, Usual, Influences)
_CALENDAR = (Months, Calendar, Patterns)
_BOTH = (Convergence, Covariates, Covariate, Packed, StrengthDraws)
_PAPER = (PaperPreset, PaperPosterior, Spells, Units, Trait, Scaling, Model, Prior, Layout, Effects)
_REST = (Scored, Ordinates, Estimates, Finding, Lift, PlanWallets, Ahead, Outlook, Check)

RECORDS: dict[str, type] = {
    kind.__name__: kind for kind in (*_READ, *_EXTENDED, *_CALENDAR, *_BOTH, *_PAPER, *_REST)
}
