//! The denials that the operator has been told of.

use std::collections::VecDeque;

use belljar_telemetry::terminal::notice;
use parking_lot::Mutex;
use serde::Serialize;

use crate::recorder::Capability;
use crate::sandbox;

const KEPT: usize = 200;

#[derive(Clone, PartialEq, Serialize)]
pub struct NotedDenial {
    pub component: String,
    pub capability: Capability,
    pub what: String,
    /// The manifest lines that would grant it.
    pub grant: String,
}

impl NotedDenial {
    fn new(component: &str, denial: &sandbox::Denial) -> Self {
        let sandbox::Denial { capability, what, grant } = denial.clone();
        Self { component: component.into(), capability, what, grant }
    }
}

/// The latest distinct ones, newest last.
#[derive(Default)]
pub(super) struct Denials(Mutex<VecDeque<NotedDenial>>);

impl Denials {
    /// Tells the operator, unless it is the same as a recent one.
    pub fn note(&self, component: &str, denial: &sandbox::Denial) -> NotedDenial {
        let denial = NotedDenial::new(component, denial);
        let mut recent = self.0.lock();
        let earlier = recent.iter().position(|earlier| *earlier == denial);
        if earlier.and_then(|index| recent.remove(index)).is_none() {
            let NotedDenial { what, grant, .. } = &denial;
            notice(format!(
                "denied: {component}: {what}\nTo allow it, add to {component}.toml:\n{grant}"
            ));
        }
        if recent.len() == KEPT {
            recent.pop_front();
        }
        recent.push_back(denial.clone());
        denial
    }

    pub fn recent(&self) -> Vec<NotedDenial> {
        self.0.lock().iter().cloned().collect()
    }
}
