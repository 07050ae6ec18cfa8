//! A real JVM as one more collector. It runs the workloads' Java twins.
//!
//! `jvm` finds the JDK and chooses its flags; `twins` compiles and runs; `log` turns the JVM's log into events.

mod jvm;
mod log;
mod twins;

use std::collections::BTreeMap;

use gclab_report::text::bytes;
use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::stack::ROOTS;

use self::jvm::Jvms;
pub(crate) use self::twins::Twins;
use crate::experiment::common::{HEAP, MEASURE, REFERENCES};
use crate::lab::{Configuration, Failure, JavaTwins, Lab, Measurement};

/// The collector's name, which no other may have.
pub(crate) const NAME: &str = "hotspot";
/// A JVM rounds its heap up to a multiple of this.
pub(crate) const HEAP_STEP: u64 = 2 << 20;
/// From here on it silently gives up compressed references.
const NARROW_REACH: u64 = 31 << 30;
/// The settings that every twin reads.
const TWIN_SETTINGS: [&str; 4] = ["size", "ops", "warmup", "rate"];
const JAVA_VERSION: &str = "java_version";

pub(crate) const GC: Setting = Setting {
    name: "gc",
    help: "the JVM's collector",
    kind: Kind::Choice(&["g1", "serial", "parallel", "cms", "zgc", "shenandoah", "epsilon"]),
};
const JAVA_HOME: Setting = Setting {
    name: "java_home",
    help: "a JDK, 11 or later; by default that of JAVA_HOME, or else of the `java` on the path",
    kind: Kind::Line,
};
const JVM_FLAGS: Setting =
    Setting { name: "jvm_flags", help: "more options for the JVM, separated by spaces", kind: Kind::Line };
const ABOUT: About = About {
    name: NAME,
    summary: "a real JVM, which runs the workloads' Java twins",
    settings: &[GC, JAVA_HOME, JVM_FLAGS],
};

/// A lab, with `hotspot` among its collectors if it has Java twins.
pub struct WithHotspot<'a> {
    lab: &'a dyn Lab,
    jvms: Jvms,
}

impl<'a> WithHotspot<'a> {
    /// No JVM starts until a configuration names one.
    pub fn new(lab: &'a dyn Lab) -> Self {
        Self { lab, jvms: Jvms::default() }
    }

    fn check_workload(&self, configuration: &Configuration) -> Result<(), Refusal> {
        let (name, twins) = (configuration.workload.as_str(), self.lab.java_twins().workloads);
        let about =
            self.lab.workloads().into_iter().find(|about| about.name == name && twins.contains(&name));
        let no_twin = || format!("`{name}` has no Java twin; these have: {}", twins.join(", "));
        let settings = about.ok_or_else(|| Refusal::new("workload", no_twin()))?.settings;
        let options = &configuration.workload_options;
        for setting in settings {
            if !TWIN_SETTINGS.contains(&setting.name)
                && options.value(setting) != setting.kind.default_value()
            {
                return Err(Refusal::new(setting.name, "the Java twin has no such setting"));
            }
            if ["size", "ops"].contains(&setting.name)
                && options.number(setting) < configuration.threads as u64
            {
                return Err(Refusal::new(setting.name, "the threads share it, so each needs at least one"));
            }
        }
        Ok(())
    }
}

fn check_heap(configuration: &Configuration) -> Result<(), Refusal> {
    let heap = configuration.heap_bytes;
    if !heap.is_multiple_of(HEAP_STEP) {
        let rounded = bytes(heap.saturating_add(HEAP_STEP) / HEAP_STEP * HEAP_STEP);
        return Err(Refusal::new(HEAP.name, format!("a JVM would take {rounded}; give a multiple of 2MiB")));
    }
    match configuration.wide_references {
        false if configuration.collector_options.word(&GC) == "zgc" => {
            Err(Refusal::new(REFERENCES.name, "the JVM's ZGC has only wide references"))
        }
        false if heap > NARROW_REACH => {
            Err(Refusal::new(HEAP.name, format!("a JVM's narrow references reach {}", bytes(NARROW_REACH))))
        }
        _ => Ok(()),
    }
}

impl Lab for WithHotspot<'_> {
    fn collectors(&self) -> Vec<About> {
        let hotspot = (!self.lab.java_twins().workloads.is_empty()).then_some(ABOUT);
        self.lab.collectors().into_iter().chain(hotspot).collect()
    }

    fn barriers(&self) -> Vec<(Role, About)> {
        self.lab.barriers()
    }

    fn workloads(&self) -> Vec<About> {
        self.lab.workloads()
    }

    fn default_barriers(&self, collector: &str, options: &Options) -> BTreeMap<Role, String> {
        if collector == NAME { BTreeMap::new() } else { self.lab.default_barriers(collector, options) }
    }

    fn check(&self, configuration: &Configuration) -> Result<(), Refusal> {
        if configuration.collector != NAME {
            return self.lab.check(configuration);
        }
        if configuration.rider.is_some() {
            return Err(Refusal::new(MEASURE, "a JVM cannot carry gclab's barriers"));
        }
        if configuration.collector_options.value(&ROOTS) != ROOTS.kind.default_value() {
            return Err(Refusal::new(ROOTS.name, "a JVM's roots are always precise"));
        }
        self.jvms.find(&configuration.collector_options)?;
        self.check_workload(configuration)?;
        check_heap(configuration)
    }

    fn invoke(&self, configuration: &Configuration) -> Result<Measurement, Failure> {
        self.lab.invoke(configuration)
    }

    fn java_twins(&self) -> JavaTwins {
        self.lab.java_twins()
    }

    fn versions(&self, configuration: &Configuration) -> BTreeMap<String, String> {
        if configuration.collector != NAME {
            return self.lab.versions(configuration);
        }
        let jvm = self.jvms.find(&configuration.collector_options);
        jvm.into_iter().map(|jvm| (JAVA_VERSION.to_owned(), jvm.version)).collect()
    }
}
