//! Multiplies the lists of an entry into its variants.

use gclab_runtime::options::{Options, Setting};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::stack::ROOTS;

use super::common::{ACTIVE, DEFAULT_MIN_HEAP_COLLECTOR, MAX_RUNS, MEASURE, MIN_HEAP_COLLECTOR, NO_RIDER};
use super::error::{Mistake, Result, unknown};
use super::scope::{Scope, Section};
use super::yaml::{Content, Node};
use super::{stray, value};
use crate::catalog::{self, BarrierSet};
use crate::hotspot;
use crate::lab::{Lab, Rider};
use crate::settings::show;

/// One choice from each list so far.
#[derive(Clone, Debug, Default)]
pub struct Variant {
    /// The collector's or workload's.
    pub name: &'static str,
    /// As the file gives it.
    pub label: Option<String>,
    pub barriers: BarrierSet,
    pub rider: Option<Rider>,
    pub options: Options,
    /// Every choice, with the words that a label would show for it.
    pub facts: Vec<(&'static str, String)>,
}

impl Variant {
    /// Its label as the file gives it, or else its name.
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(self.name)
    }

    /// Changes the value that a label would show for `key`.
    pub fn restate(&mut self, key: &str, value: &str) {
        for (_, words) in self.facts.iter_mut().filter(|(own, _)| *own == key) {
            *words = format!("{key}={value}");
        }
    }
}

/// The variants of an entry of `collectors`.
pub fn collectors(lab: &dyn Lab, entry: &Section, top: &Section) -> Result<Vec<Variant>> {
    let scope = Scope { entries: &[entry], top };
    let variants = multiply(named(entry, top, "collector", &lab.collectors())?, entry.line, |variant| {
        let defaults = lab.default_barriers(variant.name, &variant.options);
        defaults.into_iter().try_fold(vec![variant], |variants, (role, default)| {
            let barriers = chosen_barriers(lab, scope, role, &default)?;
            multiply(variants, entry.line, |variant| with_barriers(&variant, role, &barriers, scope))
        })
    })?;
    // Every collector is given `roots`, so that one which cannot do as it says refuses.
    let roots = scope.line(ROOTS.name).map(|_| ROOTS);
    let variants = multiply(variants, entry.line, |variant| options(variant, roots.as_slice(), scope))?;
    let riders = chosen_riders(lab, scope)?;
    multiply(variants, entry.line, |mut variant| {
        if variant.name == hotspot::NAME && variant.label.is_none() {
            variant.label = Some(format!("{} {}", variant.name, variant.options.word(&hotspot::GC)));
        }
        multiply(riders.iter().collect(), entry.line, |rider| with_rider(variant.clone(), *rider, scope))
    })
}

/// The collector under which an entry's minimum heaps are found. No other setting of the file applies to it.
pub fn min_heap_collector(lab: &dyn Lab, entry: &Section, top: &Section) -> Result<Variant> {
    let known = lab.collectors();
    let default = known.iter().find(|about| about.name == DEFAULT_MIN_HEAP_COLLECTOR).or(known.first());
    let default = Content::Text(default.map_or("", |about| about.name).into());
    let given = Scope { entries: &[entry], top }
        .read(MIN_HEAP_COLLECTOR, |field| field.items().and_then(|_| one_collector(lab, &field.value)))?;
    given.map_or_else(|| one_collector(lab, &Node { line: top.line, content: default }), Ok)
}

fn one_collector(lab: &dyn Lab, node: &Node) -> Result<Variant> {
    let entry = Section::entry(node);
    let variants = collectors(lab, &entry, &Section::new(node.line, [].into()))?;
    stray::refuse(lab, &entry, &variants.iter().collect::<Vec<_>>())?;
    let swept =
        |_| Mistake::at(entry.line, format!("`{MIN_HEAP_COLLECTOR}` is one collector, and cannot be swept"));
    variants.try_into().map(|[variant]: [Variant; 1]| variant).map_err(swept)
}

/// The variants of an entry of `workloads`.
pub fn workloads(lab: &dyn Lab, entry: &Section, top: &Section) -> Result<Vec<Variant>> {
    named(entry, top, "workload", &lab.workloads())
}

/// `start` with every combination of the values of those `settings` that it does not have yet.
pub fn options(start: Variant, settings: &[Setting], scope: Scope<'_>) -> Result<Vec<Variant>> {
    let mut variants = vec![start];
    for setting in settings {
        if variants[0].options.0.contains_key(setting.name) {
            continue;
        }
        let given = scope.read(setting.name, |field| {
            field.items()?.iter().map(|item| value::read(item, setting)).collect::<Result<Vec<_>>>()
        })?;
        let values = given.unwrap_or_else(|| vec![setting.kind.default_value()]);
        variants = multiply(variants, scope.line(setting.name).unwrap_or(scope.top.line), |variant| {
            let with = |value| {
                let mut variant = variant.clone();
                let shown = show(value, &setting.kind);
                let words = if shown.is_empty() { shown } else { format!("{}={shown}", setting.name) };
                variant.facts.push((setting.name, words));
                variant.options.0.insert(setting.name.to_owned(), value.clone());
                variant
            };
            Ok(values.iter().map(with).collect())
        })?;
    }
    Ok(variants)
}

/// Refuses a sweep as soon as it has grown too large.
pub fn limit(runs: usize, line: usize) -> Result<()> {
    if runs > MAX_RUNS {
        return Err(Mistake::at(
            line,
            format!("the sweeps and invocations multiply to over the limit of {MAX_RUNS} runs"),
        ));
    }
    Ok(())
}

fn multiply<T>(items: Vec<T>, line: usize, vary: impl Fn(T) -> Result<Vec<Variant>>) -> Result<Vec<Variant>> {
    let mut product = Vec::new();
    for item in items {
        product.extend(vary(item)?);
        limit(product.len(), line)?;
    }
    Ok(product)
}

/// Each plug-in that an entry names, with each combination of its own settings.
fn named(entry: &Section, top: &Section, what: &str, known: &[About]) -> Result<Vec<Variant>> {
    let label = entry.get("label").map(|field| value::caption(&field.value, "label")).transpose()?;
    let names = entry.get("name").ok_or_else(|| nameless(entry, what, known))?;
    multiply(names.items()?.iter().collect(), entry.line, |name| {
        let about = value::plugin(name, "name", what, known)?;
        let facts = vec![("name", about.name.to_owned())];
        let start = Variant { name: about.name, label: label.clone(), facts, ..Variant::default() };
        options(start, about.settings, Scope { entries: &[entry], top })
    })
}

fn nameless(entry: &Section, what: &str, known: &[About]) -> Mistake {
    if let Some(typo) =
        entry.fields().iter().find(|field| strsim::damerau_levenshtein(&field.key, "name") == 1)
    {
        return Mistake::at(typo.line, unknown("key", &typo.key, &["name"]));
    }
    let as_key = known.iter().find(|about| entry.peek(&about.name.replace('-', "_")).is_some());
    let example = as_key.or(known.first()).map_or("...", |about| about.name);
    Mistake::at(entry.line, format!("this {what} has no `name`; write it as in `- {{name: {example}, ...}}`"))
}

fn chosen_barriers(lab: &dyn Lab, scope: Scope<'_>, role: Role, default: &str) -> Result<Vec<About>> {
    let (known, what) = (catalog::barriers(lab, role), format!("{} barrier", role.key()));
    let given = scope.read(role.key(), |field| {
        field.items()?.iter().map(|item| value::plugin(item, role.key(), &what, &known)).collect()
    })?;
    let chosen = given.or_else(|| known.iter().find(|about| about.name == default).map(|about| vec![*about]));
    chosen.ok_or_else(|| {
        Mistake::at(scope.entries[0].line, format!("the default {what} `{default}` is not registered"))
    })
}

fn with_barriers(
    variant: &Variant,
    role: Role,
    barriers: &[About],
    scope: Scope<'_>,
) -> Result<Vec<Variant>> {
    multiply(barriers.iter().collect(), scope.entries[0].line, |barrier| {
        let mut variant = variant.clone();
        variant.barriers.insert(role, barrier.name.to_owned());
        variant.facts.push((role.key(), barrier.name.to_owned()));
        options(variant, barrier.settings, scope)
    })
}

fn chosen_riders(lab: &dyn Lab, scope: Scope<'_>) -> Result<Vec<Option<About>>> {
    let none = About { name: NO_RIDER, summary: "", settings: &[] };
    let known: Vec<About> = lab.barriers().into_iter().map(|(_, about)| about).chain([none]).collect();
    let rider = |item: &Node| {
        Ok(Some(value::plugin(item, MEASURE, "barrier", &known)?).filter(|it| it.name != NO_RIDER))
    };
    let given = scope.read(MEASURE, |field| field.items()?.iter().map(rider).collect())?;
    Ok(given.unwrap_or_else(|| vec![None]))
}

fn with_rider(mut variant: Variant, rider: Option<About>, scope: Scope<'_>) -> Result<Vec<Variant>> {
    let Some(barrier) = rider else {
        variant.facts.push((MEASURE, String::new()));
        return Ok(vec![variant]);
    };
    // Even alone, it must not pass for the plain collector.
    match variant.label {
        Some(_) => variant.facts.push((MEASURE, format!("+{}", barrier.name))),
        None => variant.label = Some(format!("{} +{}", variant.name, barrier.name)),
    }
    let mut variants = options(variant, &[&[ACTIVE], barrier.settings].concat(), scope)?;
    for variant in &mut variants {
        variant.rider =
            Some(Rider { barrier: barrier.name.to_owned(), active: variant.options.flag(&ACTIVE) });
        variant.options.0.remove(ACTIVE.name);
    }
    Ok(variants)
}
