//! Python objects as the governor's values.
//!
//! Only the exact built-in types are read here, so no Python code runs and no subclass can lie.
//! Any other object is foreign: the package is asked for a stand-in, and the walk is repeated.

use std::fmt;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use vsl_governor::policy::Field;
use vsl_governor::{MAX_REQUEST_BYTES, Map, Number, Value};

use crate::failure::contained;

/// A value lies one level inside its line.
const MAX_DEPTH: usize = Value::MAX_DEPTH - 1;
/// What each value counts towards the size limit, besides its text.
const BYTES_PER_VALUE: usize = 8;
/// Spelling out an integer takes quadratic time, and a ledger holds none this long.
const MAX_INTEGER_BITS: u64 = 16_000;
const MAX_NAMED_CHARS: usize = 64;
const MAX_SECRETS: usize = 256;

pub(crate) type Object<'py> = Bound<'py, PyAny>;

/// Puts an optional text into what is being built.
pub(crate) type Setter<T> = fn(T, String) -> T;

/// Stands in for an exact decimal number.
#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Digits(String);

#[pymethods]
impl Digits {
    #[new]
    fn new(text: String) -> Self {
        Self(text)
    }
}

/// Stands in for an object that has no JSON form, and says what it is.
#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Unfit(String);

#[pymethods]
impl Unfit {
    #[new]
    fn new(what: &Bound<'_, PyString>) -> Self {
        Self(what.to_string_lossy().into_owned())
    }
}

/// Stands in for a credential, and holds its true value.
#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Secret {
    #[pyo3(get)]
    value: Py<PyAny>,
}

#[pymethods]
impl Secret {
    #[new]
    fn new(value: Py<PyAny>) -> Self {
        Self { value }
    }
}

/// What was built, or the foreign objects that need stand-ins first.
#[derive(IntoPyObject)]
pub(crate) enum Built<'py, T> {
    Done(T),
    Foreign(Vec<Object<'py>>),
}

pub(crate) struct Converter<'py> {
    /// By the `id` of the foreign object, which the package keeps alive.
    stand_ins: Option<Bound<'py, PyDict>>,
    foreign: Vec<Object<'py>>,
    bytes_left: usize,
    values_left: usize,
    /// The addresses of the containers that are being read.
    open: Vec<usize>,
    /// The outermost key above the latest fault.
    member: Option<String>,
    /// The keys that lead to each credential, innermost first. `None` where none can be masked.
    secrets: Option<Vec<Vec<String>>>,
}

enum NoJson {
    Unfit(String),
    Cycle,
    TooDeep,
    TooLarge,
    TooMany,
    TooManySecrets,
}

impl<'py> Converter<'py> {
    /// Keeps what `build` makes only if it met no foreign object.
    pub(crate) fn run<T>(
        stand_ins: Option<Bound<'py, PyDict>>,
        build: impl FnOnce(&mut Self) -> PyResult<T>,
    ) -> PyResult<Built<'py, T>> {
        let mut converter = Self {
            stand_ins,
            foreign: Vec::new(),
            bytes_left: MAX_REQUEST_BYTES,
            values_left: Value::MAX_VALUES,
            open: Vec::new(),
            member: None,
            secrets: None,
        };
        let result = contained(|| build(&mut converter));
        if converter.foreign.is_empty() {
            result.map(Built::Done)
        } else {
            Ok(Built::Foreign(converter.foreign))
        }
    }

    /// The error names the member at fault, and nothing inside it, which may be private.
    pub(crate) fn field(&mut self, name: &str, object: &Object<'py>) -> Result<Value, String> {
        let known = self.foreign.len();
        self.value(object).map_err(|fault| {
            self.foreign.truncate(known);
            match self.member.take() {
                Some(key) => format!("`{name}.{key}` {fault}"),
                None => format!("`{name}` {fault}"),
            }
        })
    }

    /// As [`field`](Self::field), with the fields inside it that hold credentials.
    pub(crate) fn maskable(
        &mut self,
        name: &str,
        object: &Object<'py>,
    ) -> Result<(Value, Vec<Field>), String> {
        self.secrets = Some(Vec::new());
        let value = self.field(name, object);
        let secrets = self.secrets.take().into_iter().flatten();
        let fields = secrets.map(|keys| keys.into_iter().rfold(Field::variable(name), Field::join));
        Ok((value?, fields.collect()))
    }

    /// `None` for Python's `None`.
    pub(crate) fn text(
        &mut self,
        name: &str,
        object: &Object<'py>,
    ) -> Result<Option<String>, String> {
        match self.field(name, object)? {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text)),
            other => Err(format!(
                "`{name}` is {}, and must be a string",
                other.type_name()
            )),
        }
    }

    fn value(&mut self, object: &Object<'py>) -> Result<Value, NoJson> {
        self.spend(BYTES_PER_VALUE)?;
        self.values_left = self.values_left.checked_sub(1).ok_or(NoJson::TooMany)?;
        self.built_in(object)
            .unwrap_or_else(|| self.foreign_object(object))
    }

    fn built_in(&mut self, object: &Object<'py>) -> Option<Result<Value, NoJson>> {
        Some(if let Ok(text) = object.cast_exact::<PyString>() {
            self.string(text).map(Value::String)
        } else if object.is_none() {
            Ok(Value::Null)
        } else if object.is_exact_instance_of::<PyInt>() {
            self.integer(object)
        } else if let Ok(truth) = object.cast_exact::<PyBool>() {
            Ok(truth.is_true().into())
        } else if let Ok(float) = object.cast_exact::<PyFloat>() {
            Number::from_f64(float.value())
                .map(Value::Number)
                .ok_or_else(|| NoJson::unfit("NaN or an infinity"))
        } else if let Ok(members) = object.cast_exact::<PyDict>() {
            self.inside(object, |this| this.members(members))
        } else if let Ok(items) = object.cast_exact::<PyList>() {
            self.inside(object, |this| this.items(items.iter()))
        } else if let Ok(items) = object.cast_exact::<PyTuple>() {
            self.inside(object, |this| this.items(items.iter()))
        } else {
            return None;
        })
    }

    fn foreign_object(&mut self, object: &Object<'py>) -> Result<Value, NoJson> {
        let stand_in = self.stand_ins.as_ref().and_then(|known| {
            let id = object.as_ptr().addr();
            known.get_item(id).ok().flatten()
        });
        let Some(stand_in) = stand_in else {
            self.foreign.push(object.clone());
            return Ok(Value::Null);
        };
        if let Ok(digits) = stand_in.cast_exact::<Digits>() {
            self.number(&digits.get().0)
        } else if let Ok(secret) = stand_in.cast_exact::<Secret>() {
            let secrets = self
                .secrets
                .as_mut()
                .ok_or_else(|| NoJson::unfit("a secret, which cannot be masked there"))?;
            secrets.push(Vec::new());
            if secrets.len() > MAX_SECRETS {
                return Err(NoJson::TooManySecrets);
            }
            self.inside(object, |this| {
                this.value(secret.get().value.bind(object.py()))
            })
        } else if let Ok(unfit) = stand_in.cast_exact::<Unfit>() {
            Err(NoJson::unfit(&unfit.get().0))
        } else {
            self.built_in(&stand_in)
                .unwrap_or_else(|| Err(NoJson::unfit("an object with no JSON form")))
        }
    }

    fn inside(
        &mut self,
        container: &Object<'py>,
        read: impl FnOnce(&mut Self) -> Result<Value, NoJson>,
    ) -> Result<Value, NoJson> {
        let address = container.as_ptr().addr();
        if self.open.contains(&address) {
            return Err(NoJson::Cycle);
        }
        if self.open.len() == MAX_DEPTH {
            return Err(NoJson::TooDeep);
        }
        self.open.push(address);
        let value = read(self);
        self.open.pop();
        value
    }

    fn members(&mut self, members: &Bound<'py, PyDict>) -> Result<Value, NoJson> {
        let mut read = Vec::new();
        for (key, member) in members {
            let Some(key) = self.key(&key)? else { continue };
            let known = self.secret_count();
            let member = self.value(&member).inspect_err(|_| {
                // Any other key may be a user's data, such as an address or a card's number.
                let is_name = key.len() <= MAX_NAMED_CHARS
                    && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                self.member = (self.open.len() == 1 && is_name).then(|| key.clone());
            })?;
            self.spend(key.len() * (self.secret_count() - known))?;
            for keys in self.secrets.iter_mut().flatten().skip(known) {
                keys.push(key.clone());
            }
            read.push((key, member));
        }
        let map = Map::of_distinct(read).map(Value::Object);
        map.ok_or_else(|| NoJson::unfit("two keys with the same text"))
    }

    /// `None` while the key is a foreign object with no stand-in.
    fn key(&mut self, key: &Object<'py>) -> Result<Option<String>, NoJson> {
        if let Ok(text) = key.cast_exact::<PyString>() {
            return self.string(text).map(Some);
        }
        let known = self.foreign.len();
        match key
            .is_instance_of::<PyString>()
            .then(|| self.foreign_object(key))
        {
            Some(Ok(Value::String(text))) => Ok(Some(text)),
            Some(Err(fault)) => Err(fault),
            _ if self.foreign.len() > known => Ok(None),
            _ => Err(NoJson::unfit("a key that is not a string")),
        }
    }

    fn items(&mut self, items: impl Iterator<Item = Object<'py>>) -> Result<Value, NoJson> {
        let known = self.secret_count();
        let items = items.map(|item| {
            let before = self.secret_count();
            let item = self.value(&item);
            // One field names that place in every item of a list.
            if let Some(secrets) = self.secrets.as_mut().filter(|all| all.len() > before) {
                let mut inside = secrets.split_off(known);
                inside.sort_unstable();
                inside.dedup();
                secrets.append(&mut inside);
            }
            item
        });
        let mut items = items.collect::<Result<Vec<_>, _>>()?;
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn secret_count(&self) -> usize {
        self.secrets.as_ref().map_or(0, Vec::len)
    }

    fn string(&mut self, text: &Bound<'py, PyString>) -> Result<String, NoJson> {
        let text = text
            .to_str()
            .map_err(|_| NoJson::unfit("text with a lone surrogate"))?;
        self.spend(text.len())?;
        Ok(text.to_owned())
    }

    fn integer(&mut self, integer: &Object<'py>) -> Result<Value, NoJson> {
        if let Ok(small) = integer.extract::<i64>() {
            return Ok(small.into());
        }
        let digits = integer
            .call_method0("bit_length")
            .and_then(|bits| bits.extract::<u64>())
            .ok()
            .filter(|bits| *bits <= MAX_INTEGER_BITS)
            .and_then(|_| integer.str().ok())
            .ok_or_else(NoJson::out_of_range)?;
        self.number(&digits.to_string_lossy())
    }

    fn number(&mut self, literal: &str) -> Result<Value, NoJson> {
        self.spend(literal.len())?;
        match literal.parse() {
            Ok(number @ Value::Number(_)) => Ok(number),
            _ => Err(NoJson::out_of_range()),
        }
    }

    /// An object that is shared counts each time that it is met, as it would in JSON.
    fn spend(&mut self, bytes: usize) -> Result<(), NoJson> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(NoJson::TooLarge)?;
        Ok(())
    }
}

impl NoJson {
    fn unfit(what: &str) -> Self {
        Self::Unfit(what.to_owned())
    }

    fn out_of_range() -> Self {
        Self::unfit("a number that is too long, too large or too small")
    }
}

impl fmt::Display for NoJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfit(what) => write!(f, "cannot be put into JSON: it holds {what}"),
            Self::Cycle => f.write_str("cannot be put into JSON: it holds a cycle"),
            Self::TooDeep => write!(f, "is nested deeper than the limit of {MAX_DEPTH} levels"),
            Self::TooLarge => write!(f, "goes past the limit of {} MiB", MAX_REQUEST_BYTES >> 20),
            Self::TooMany => write!(f, "goes past the limit of {} values", Value::MAX_VALUES),
            Self::TooManySecrets => {
                write!(f, "has more than the limit of {MAX_SECRETS} secret fields")
            }
        }
    }
}
