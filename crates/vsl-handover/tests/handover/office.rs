//! A ledger with three registered agents and a council of three.

use std::path::Path;

use vsl_cstl::{Message, Mode, SigningKey};
use vsl_governor::extension::{Extension, Hearing, Ruling};
use vsl_governor::replay::Replay;
use vsl_governor::{Action, Governor, GovernorBuilder, Person, Verdict};
use vsl_handover::{Council, Cstl, Delivery, Desk, Inadmissible, Submission};
use vsl_ledger::store::{MemoryStore, Store};
use vsl_policy::{PolicyFile, TomlCompiler};
use vsl_proof::{PrivateKey, SshVerifier};

pub(crate) struct Office {
    builder: Box<dyn Fn() -> GovernorBuilder + Sync>,
    new_desk: Box<dyn Fn() -> Desk + Sync>,
    /// How many decisions no replay can confirm.
    planted: u64,
    pub(crate) governor: Governor,
    pub(crate) desk: Desk,
}

impl Office {
    pub(crate) fn new() -> Self {
        Self::with_rules("")
    }

    pub(crate) fn with_rules(rules: &str) -> Self {
        Self::on(MemoryStore::new(), rules)
    }

    /// The agents are ann, bob and cy; the members dana, eli and flo.
    pub(crate) fn on(store: impl Store + Clone + 'static, rules: &str) -> Self {
        let member = |name| format!("{name} = '{}'", private(name).public());
        let members = ["dana", "eli", "flo"].map(member).join(", ");
        let policy = format!(
            "[specification]\nname = 't'\nallow = ['vsl:cstl.*', 'wipe_db', 'pay']\n\
             [authority]\nname = 'council'\ncontact = 'c'\nmembers = {{ {members} }}\n{rules}"
        );
        let policy = PolicyFile::parse(&policy, Path::new(".")).unwrap();
        let governor = builder(&store)
            .create()
            .policy(policy.policy().clone())
            .open()
            .unwrap();
        let desk = desk(&store);
        for name in ["ann", "bob", "cy"] {
            let registered = desk.submit(signed(registration(name), name)).unwrap();
            assert!(registered.decision.is_allowed(), "{registered:?}");
        }
        let same = store.clone();
        Self {
            builder: Box::new(move || Governor::builder(store.clone())),
            new_desk: Box::new(move || self::desk(&same)),
            planted: 0,
            governor,
            desk,
        }
    }

    /// Another desk on the same ledger, as another process would have.
    pub(crate) fn another_desk(&self) -> Desk {
        (self.new_desk)()
    }

    /// Sets a row that would take too long to earn.
    pub(crate) fn plant(&mut self, key: &str, value: &str) {
        let ruling = Ruling::allow("").set(key, value);
        let builder = (self.builder)().compiler(TomlCompiler);
        let planter = builder.verifier(SshVerifier).extension(Planter(ruling));
        let action = Action::new("planter", "vsl:cstl.plant");
        assert!(planter.build().decide_blocking(action).is_ok());
        self.planted += 1;
    }

    pub(crate) fn submit(&self, text: &str) -> Submission {
        self.desk.submit(text).unwrap()
    }

    /// Returns the hash of a message that must be delivered at once.
    #[track_caller]
    pub(crate) fn deliver(&self, text: &str) -> String {
        let submission = self.submit(text);
        assert!(submission.decision.is_allowed(), "{submission:?}");
        submission.hash.unwrap()
    }

    /// Returns the approval id of a message that must be held for `reason`.
    #[track_caller]
    pub(crate) fn hold(&self, text: &str, reason: &str) -> String {
        let decision = self.submit(text).decision;
        assert_eq!(decision.verdict(), Verdict::Escalate, "{decision}");
        assert!(decision.reason().contains(reason), "{decision}");
        decision.approval_id().unwrap().to_owned()
    }

    /// The reason for which a message is turned away.
    #[track_caller]
    pub(crate) fn refusal(&self, text: &str) -> String {
        let submission = self.submit(text);
        assert_eq!(
            submission.decision.verdict(),
            Verdict::Deny,
            "{submission:?}"
        );
        let reason = submission.refusal.as_ref().map(Inadmissible::reason);
        reason.unwrap_or(submission.decision.reason()).to_owned()
    }

    pub(crate) fn approve(&self, id: &str, members: &[&str]) {
        for member in members {
            let _ = self.governor.approve(id, person(member)).unwrap();
        }
    }

    pub(crate) fn revocation(&self, hash: &str, by: &str) -> String {
        signed(self.desk.revocation(hash, by).unwrap(), by)
    }

    pub(crate) fn inbox(&self, receiver: &str) -> Vec<Delivery> {
        self.desk
            .fetch(receiver, 0)
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    pub(crate) fn entries(&self) -> u64 {
        self.governor.tip().unwrap().unwrap().sequence() + 1
    }

    pub(crate) fn replay(&self) -> Replay {
        equip((self.builder)()).read_only().replay().unwrap()
    }

    pub(crate) fn may(&self, action: Action) -> bool {
        self.governor.decide_blocking(action).is_ok()
    }
}

/// Every test ends with a ledger that passes the audit, and whose every verdict is recomputed.
impl Drop for Office {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let reader = equip((self.builder)()).read_only();
        let replay = reader.replay().unwrap();
        assert!(replay.agrees() && replay.confirmed > 0, "{replay:?}");
        assert_eq!(replay.unverifiable, self.planted, "{replay:?}");
        let is_halted = !reader.status().unwrap().halts.is_empty();
        assert_eq!(reader.audit(None).unwrap().passed(), !is_halted);
    }
}

struct Planter(Ruling);

impl Extension for Planter {
    fn name(&self) -> &'static str {
        "cstl"
    }

    fn version(&self) -> u32 {
        0
    }

    fn judge(&self, _: &Hearing<'_>) -> Ruling {
        self.0.clone()
    }
}

fn builder(store: &(impl Store + Clone + 'static)) -> GovernorBuilder {
    equip(Governor::builder(store.clone()))
}

fn equip(builder: GovernorBuilder) -> GovernorBuilder {
    let builder = builder.compiler(TomlCompiler);
    builder.verifier(SshVerifier).extension(Cstl)
}

fn desk(store: &(impl Store + Clone + 'static)) -> Desk {
    let council = Council::new(&builder(store).read_only(), store.clone());
    Desk::new(builder(store).build(), council)
}

fn private(name: &str) -> PrivateKey {
    PrivateKey::from_seed(format!("{name:32}").as_bytes().try_into().unwrap())
}

pub(crate) fn key(name: &str) -> SigningKey {
    private(name).as_ed25519().clone()
}

pub(crate) fn person(name: &str) -> Person {
    Person::named(name).signing_with(private(name))
}

pub(crate) fn registration(name: &str) -> Message {
    with(
        Message::new("agent_register", name, "server"),
        &[("name", name)],
    )
}

pub(crate) fn with(mut message: Message, intent: &[(&str, &str)]) -> Message {
    for (key, value) in intent {
        message.intent.set(*key, *value);
    }
    message
}

/// A message from `sender` to bob. Its `items`, between semicolons, are those of `RELATIONS`
/// or, if they start with a modality in square brackets, of `CONSTRAINTS`.
pub(crate) fn saying(sender: &str, items: &str) -> Message {
    let list = |item: &str| match item.chars().next() {
        Some('[') => format!("CONSTRAINTS [\n{item}\n]\n"),
        _ => format!("RELATIONS [\n{item}\n]\n"),
    };
    let lists: String = items.split("; ").map(list).collect();
    let empty = Message::new("inform", sender, "bob").to_text().unwrap();
    Message::parse(&empty.replace("---END", &(lists + "---END")), Mode::Strict).unwrap()
}

pub(crate) fn signed(mut message: Message, holder: &str) -> String {
    message.sign(&key(holder));
    message.to_text().unwrap()
}

pub(crate) fn says_with(sender: &str, items: &str, intent: &[(&str, &str)]) -> String {
    signed(with(saying(sender, items), intent), sender)
}

pub(crate) fn rotation(new: &str, old: &str) -> String {
    let mut message = registration("ann");
    message.sign(&key(new));
    message.sign_rotation(&key(old));
    message.to_text().unwrap()
}

pub(crate) fn says(sender: &str, items: &str) -> String {
    signed(saying(sender, items), sender)
}
