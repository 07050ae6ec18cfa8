//! A lab with every kind of setting, which checks configurations but runs none.

use std::collections::BTreeMap;

use gclab_harness::experiment::{Experiment, Mistake};
use gclab_harness::lab::{Configuration, Failure, Lab, Measurement};
use gclab_report::folder::Host;
use gclab_report::record::Settings;
use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};

const fn setting(name: &'static str, kind: Kind) -> Setting {
    Setting { name, help: "", kind }
}

const fn about(name: &'static str, settings: &'static [Setting]) -> About {
    About { name, summary: "", settings }
}

const CONCURRENT: Setting = setting("concurrent", Kind::Flag { default: false });
const YOUNG: Setting = setting("young", Kind::Fraction { default: 0.25, min: 0.001, max: 0.9 });
const CARD_SIZE: Setting =
    setting("card_size", Kind::Bytes { default: 512, min: 16, max: 4096, power_of_two: true });
const OPS: Setting = setting("ops", Kind::Count { default: 1000, min: 1, max: u64::MAX });
const RATE: Setting = setting("rate", Kind::Count { default: 0, min: 0, max: u64::MAX });

pub struct FakeLab;

impl Lab for FakeLab {
    fn collectors(&self) -> Vec<About> {
        vec![about("serial", &[YOUNG]), about("mark-compact", &[]), about("mark-sweep", &[CONCURRENT])]
    }

    fn barriers(&self) -> Vec<(Role, About)> {
        vec![
            (Role::Remembering, about("card", &[CARD_SIZE])),
            (Role::Remembering, about("slot", &[])),
            (Role::Remembering, about("regional", &[])),
            (Role::Marking, about("satb", &[])),
            (Role::Marking, about("steele", &[])),
        ]
    }

    fn workloads(&self) -> Vec<About> {
        vec![about("trees", &[OPS, RATE]), about("cache", &[OPS, RATE])]
    }

    fn default_barriers(&self, collector: &str, options: &Options) -> BTreeMap<Role, String> {
        match collector {
            "serial" => [(Role::Remembering, "card".to_owned())].into(),
            "mark-sweep" if options.flag(&CONCURRENT) => [(Role::Marking, "satb".to_owned())].into(),
            _ => BTreeMap::new(),
        }
    }

    fn check(&self, configuration: &Configuration) -> Result<(), Refusal> {
        if configuration.barriers.values().any(|name| name == "regional") {
            return Err(Refusal::new("remembering", "it needs regions"));
        }
        if configuration.heap_bytes > 8 << 30 && !configuration.wide_references {
            return Err(Refusal::new("heap", "narrow references reach 8 GiB"));
        }
        Ok(())
    }

    fn invoke(&self, _: &Configuration) -> Result<Measurement, Failure> {
        unreachable!("reading a file runs nothing")
    }
}

pub fn parse(text: &str) -> Result<Vec<Settings>, Mistake> {
    experiment(text).map(|experiment| experiment.runs.configurations)
}

pub fn experiment(text: &str) -> Result<Experiment, Mistake> {
    let host = Host { cores: 4, memory_bytes: 16 << 30, ..Host::default() };
    Experiment::parse(text, "test", &FakeLab, &host)
}
