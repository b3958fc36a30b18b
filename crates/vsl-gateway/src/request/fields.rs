//! The fields of a request, at every depth, and what each does to its cost.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::known::{self, NESTED, PRICED, RUNS_AGAIN, UNBOUNDED};
use super::object::Object;
use super::{Unbounded, lists};
use crate::api::Api;
use crate::price::Tier;

/// Objects within objects; the APIs nest six.
const MAX_DEPTH: usize = 8;

/// Refuses every field, and every setting of one, whose cost has no known bound. Returns whether
/// any part is to be cached for an hour.
pub(super) fn check(
    api: Api,
    request: &mut Object<'_>,
    passed: &BTreeSet<String>,
) -> Result<bool, Unbounded> {
    let known = known::top_level(api);
    // A server that folds case would take `"Max_Tokens": null` to lift the bound.
    request.drop_nulls(|key| is_known(key, &known, passed));
    if request.is_set("background")? {
        return Err(leave_out("background", "reports no usage to the gateway"));
    }
    if api != Api::Messages && request.raw("context_management").is_some() {
        return Err(leave_out("context_management", RUNS_AGAIN));
    }
    let hour_cache = Cell::new(false);
    let top = Position {
        key: "",
        known: &known,
        depth: 0,
        passed,
        hour_cache: &hour_cache,
    };
    top.check(request)?;
    Ok(hour_cache.get())
}

/// The tier that the call asks for, and the dearest at which it may be billed. Unless it names one,
/// the account's settings decide.
pub(super) fn tiers(api: Api, request: &Object<'_>) -> Result<(Tier, Tier), Unbounded> {
    let service_tier = request.text("service_tier")?;
    if api == Api::Messages {
        if let Some(other) = service_tier.filter(|tier| !lists("auto standard_only", tier)) {
            let why = "that `service_tier` has no price; use \"auto\" or \"standard_only\"";
            return Err(Unbounded::new(why).quoting(&other));
        }
        return match request.text("inference_geo")?.as_deref() {
            Some("global") => Ok((Tier::Standard, Tier::Standard)),
            None => Ok((Tier::Standard, Tier::UsOnly)),
            Some("us") => Ok((Tier::UsOnly, Tier::UsOnly)),
            Some(other) => Err(Unbounded::new(
                "that `inference_geo` has no price; use \"global\" or \"us\"",
            )
            .quoting(other)),
        };
    }
    match service_tier.as_deref() {
        Some("flex") => Ok((Tier::Flex, Tier::Standard)),
        Some("default") => Ok((Tier::Standard, Tier::Standard)),
        None | Some("auto") => Ok((Tier::Standard, Tier::Priority)),
        Some("priority" | "fast") => Ok((Tier::Priority, Tier::Priority)),
        Some(other) => {
            Err(Unbounded::new("that `service_tier` has no price; use \"default\"").quoting(other))
        }
    }
}

/// Where in a request an object stands.
#[derive(Clone, Copy)]
struct Position<'a> {
    key: &'static str,
    known: &'a [&'static str],
    depth: usize,
    passed: &'a BTreeSet<String>,
    hour_cache: &'a Cell<bool>,
}

impl Position<'_> {
    fn check(self, object: &Object<'_>) -> Result<(), Unbounded> {
        if self.depth > MAX_DEPTH {
            let why = format!("content is nested more than {MAX_DEPTH} deep");
            return Err(Unbounded::new(why));
        }
        for (_, setting, priced) in PRICED.iter().filter(|(key, ..)| *key == self.key) {
            self.check_setting(object, setting, priced)?;
        }
        for key in object.keys() {
            match UNBOUNDED.iter().find(|(name, _)| *name == key) {
                Some((key, why)) if object.raw(key).is_some() => return Err(leave_out(key, why)),
                Some(_) => {}
                None if is_known(key, self.known, self.passed) => self.enter(object, key)?,
                None => {
                    let why = "the request has a field whose cost is not known; leave it out, or, \
                               if it costs nothing, start the server with `--pass-field NAME`";
                    return Err(Unbounded::new(why).quoting(key));
                }
            }
        }
        Ok(())
    }

    fn check_setting(
        self,
        object: &Object<'_>,
        setting: &'static str,
        priced: &str,
    ) -> Result<(), Unbounded> {
        let check = |value: String| {
            if lists(priced, &value) {
                self.hour_cache.update(|known| known || value == "1h");
                return Ok(());
            }
            let dot = if self.key.is_empty() { "" } else { "." };
            let why = format!("has a price only as {}", priced.replace(' ', " or "));
            Err(leave_out(&[self.key, dot, setting].concat(), &why).quoting(&value))
        };
        match object.opening(setting) {
            Some('[') => object.each(setting, "a list of strings", check),
            _ => object.text(setting)?.map_or(Ok(()), check),
        }
    }

    /// Checks what is under `key`, unless that is data.
    fn enter(self, object: &Object<'_>, key: &str) -> Result<(), Unbounded> {
        let opening = object.opening(key);
        let is_arguments = key == "input" && self.depth > 0;
        if is_arguments || !matches!(opening, Some('{' | '[')) {
            return Ok(());
        }
        let row = NESTED
            .iter()
            .find_map(|(keys, fields)| Some((keys.split(' ').find(|it| *it == key)?, [*fields])));
        let Some((key, known)) = row else {
            return Ok(());
        };
        let within = Position {
            key,
            known: &known,
            depth: self.depth + 1,
            ..self
        };
        match opening {
            Some('[') => object.each_object(key, |item| within.check(&item)),
            _ => within.check(&object.object(key)?),
        }
    }
}

fn is_known(key: &str, known: &[&str], passed: &BTreeSet<String>) -> bool {
    known.iter().any(|names| lists(names, key)) || passed.contains(key)
}

fn leave_out(field: &str, why: &str) -> Unbounded {
    Unbounded::new(format!(
        "the cost has no bound, since `{field}` {why}; leave it out"
    ))
}
