//! Which configuration goes into which panel and series of a figure.
//!
//! A configuration's two labels say all that tells it from the others. By default the collector's names its
//! series and the workload's its panel, and `x`, `series` and `panels` move words out of those. No word is
//! dropped, so nothing is ever averaged over configurations.

use crate::draw::chart::{Caption, Entry};
use crate::notes::{self, Flags};
use crate::presentation::Figure;
use crate::results::{Results, heading};
use crate::series::Series;
use crate::setting::{self, Value};
use crate::text::{grouped, listed};

/// The configurations of a figure, by panel.
pub struct Arrangement<'a> {
    pub facets: Vec<Facet<'a>>,
}

/// Never empty, and either all open loops or all closed.
pub struct Facet<'a> {
    pub name: String,
    pub members: Vec<Member<'a>>,
}

pub struct Member<'a> {
    pub series: &'a Series,
    /// In the legend.
    pub name: String,
    pub style: usize,
    /// None if the figure has no `x`, or this configuration lacks that setting.
    pub x: Option<Value>,
}

/// The name of a configuration's panel, and its place there. The style is yet to be chosen.
fn place<'a>(figure: &Figure, series: &'a Series) -> (String, Member<'a>) {
    let settings = &series.settings;
    let (mut row, mut column) = (settings.label.clone(), settings.workload_label.clone());
    let is_whole = |key: &String| matches!(setting::key(key).as_str(), "collector" | "label" | "workload");
    let mut take = |key: &String| {
        setting::take(&mut row, settings, key).or_else(|| setting::take(&mut column, settings, key))
    };
    figure.x.iter().for_each(|key| drop(take(key)));
    let [mut for_series, mut for_panels] =
        [&figure.series, &figure.panels].map(|keys| keys.iter().filter_map(&mut take).collect::<Vec<_>>());
    let mut take_whole =
        |key: &String| std::mem::take(if setting::key(key) == "workload" { &mut column } else { &mut row });
    let x = figure.x.as_ref().and_then(|key| match is_whole(key) {
        true => Some(Value { text: take_whole(key), number: None }),
        false => setting::get(settings, key),
    });
    for (keys, words) in [(&figure.series, &mut for_series), (&figure.panels, &mut for_panels)] {
        words.splice(..0, keys.iter().filter(|key| is_whole(key)).map(&mut take_whole));
    }
    let join = |first: String, rest: Vec<String>| [vec![first], rest].concat().join(" ").trim().to_owned();
    (join(column, for_panels), Member { series, name: join(row, for_series), style: 0, x })
}

impl<'a> Arrangement<'a> {
    pub fn new(results: &Results, figure: &Figure, chosen: &[&'a Series]) -> Self {
        let mut placed: Vec<_> = chosen.iter().map(|series| place(figure, series)).collect();
        let named = grouped(placed.iter_mut().map(|(_, member)| member), |member| member.name.clone());
        let usual: Option<Vec<usize>> = named.iter().map(|(name, _)| results.style(name)).collect();
        for (index, (_, members)) in named.into_iter().enumerate() {
            let style = usual.as_ref().map_or(index, |styles| styles[index]);
            members.into_iter().for_each(|member| member.style = style);
        }
        let groups = grouped(placed, |(panel, member)| (panel.clone(), member.series.is_open())).into_iter();
        let facets = groups
            .map(|((name, _), placed)| Facet { name, members: placed.into_iter().map(|it| it.1).collect() });
        Self { facets: facets.collect() }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member<'a>> + Clone {
        self.facets.iter().flat_map(|facet| &facet.members)
    }

    /// A series that is a single configuration has `facts` and its flags in words.
    pub fn legend(&self, facts: impl Fn(&Series) -> Vec<String>) -> Vec<Entry> {
        let entry = |(name, members): (String, Vec<&Member<'_>>)| {
            let caption = if let [only] = members[..] {
                only.caption(facts(only.series))
            } else {
                caption(&name, Vec::new())
            };
            Entry { style: members[0].style, caption, is_fill: false }
        };
        let entries = grouped(self.members(), |member| member.name.clone()).into_iter().map(entry);
        entries.filter(|entry| !entry.caption.to_string().is_empty()).collect()
    }

    /// What the legend cannot say, since it serves several panels.
    pub fn remarks(&self, facet: &Facet<'_>, facts: impl Fn(&Series) -> Vec<String>) -> Vec<String> {
        let troubled = facet.members.iter().filter(|_| self.facets.len() > 1).filter_map(|member| {
            let words = [facts(member.series), Flags::of([member.series]).words()].concat();
            (!words.is_empty()).then(|| (words.join(", "), member.name.as_str()))
        });
        remarks(troubled)
    }
}

/// A line for each of these words, after the names that they apply to.
pub fn remarks<N: AsRef<str>>(words: impl IntoIterator<Item = (String, N)>) -> Vec<String> {
    let groups = grouped(words, |(words, _)| words.clone());
    let named = groups.into_iter().map(|(words, who)| (listed(who.iter().map(|it| &it.1)), words));
    named.map(|(who, words)| if who.is_empty() { words } else { format!("{who}: {words}") }).collect()
}

impl Facet<'_> {
    pub fn title(&self) -> String {
        heading(&self.name, &self.members.iter().map(|member| member.series).collect::<Vec<_>>())
    }

    pub fn first(&self) -> &Series {
        self.members[0].series
    }
}

impl Member<'_> {
    /// Its name, with these facts and its flags.
    pub fn caption(&self, facts: Vec<String>) -> Caption {
        caption(&self.name, [facts, Flags::of([self.series]).words()].concat())
    }
}

pub fn caption(name: &str, facts: Vec<String>) -> Caption {
    Caption { name: name.to_owned(), facts }
}

/// The notes of a figure: how to read it, and what its marks mean.
pub fn footnotes(reading: &str, marks: &str) -> Vec<String> {
    std::iter::once(reading.to_owned()).chain(notes::key(marks)).collect()
}

/// Whether some series of a figure has more than one `x`.
pub fn has_curve(figure: &Figure, chosen: &[&Series]) -> bool {
    let places = chosen.iter().map(|series| place(figure, series));
    grouped(places, |(panel, member)| (panel.clone(), member.name.clone()))
        .iter()
        .any(|(_, places)| places.len() > 1)
}
