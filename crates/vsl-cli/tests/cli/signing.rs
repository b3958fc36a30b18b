//! Keys from `ssh-keygen`, and policies whose members hold them.

use crate::support::{Ran, Site};

pub(crate) const EVIDENCE: &str = "--root-cause why --proposal how";
pub(crate) const DANA: &str = "--by dana --key dana";
pub(crate) const ELI: &str = "--by eli --key eli";

impl Site {
    /// Makes the files `name` and `name.pub`.
    pub(crate) fn keygen(&self, name: &str) {
        self.sh(&format!("ssh-keygen -q -t ed25519 -N '' -f {name}"))
            .exits(0);
    }

    /// The support policy, with the members dana and eli.
    pub(crate) fn with_members(quorum: u32) -> Self {
        let site = Self::untested_support();
        site.enrol(quorum);
        site
    }

    /// Makes dana and eli the members, in a policy file that has `quorum = 1`.
    pub(crate) fn enrol(&self, quorum: u32) {
        let [dana, eli] = ["dana", "eli"].map(|name| self.new_member(name));
        let authority = format!("quorum = {quorum}\nmembers = {{ dana = {dana}, eli = {eli} }}");
        self.edit("vsl.toml", "quorum = 1", &authority);
    }

    /// Makes a key, and returns its public half as a TOML string.
    pub(crate) fn new_member(&self, name: &str) -> String {
        self.keygen(name);
        format!("'{}'", self.read(&format!("{name}.pub")).trim())
    }

    /// As `ssh-keygen` itself gives it.
    pub(crate) fn fingerprint(&self, name: &str) -> String {
        let listed = self.sh(&format!("ssh-keygen -l -f {name}.pub")).exits(0);
        listed.stdout.split(' ').nth(1).unwrap().to_owned()
    }

    /// Runs `vsl` with these arguments, which must succeed.
    #[track_caller]
    pub(crate) fn vsl(&self, arguments: &str) -> Ran {
        self.sh(&format!("vsl {arguments}")).exits(0)
    }
}
