//! A real OIDC provider on loopback: npm's `oidc-provider`. That takes `node` and `npm`.

use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use tempfile::NamedTempFile;

use crate::programs::output_of;

const PACKAGE: &str = "oidc-provider@9.13.3";
const SCRIPT: &str = include_str!("provider.mjs");

/// A provider on a port of 127.0.0.1, which stops when this is dropped.
///
/// ```no_run
/// let people = [("dana", &["finance"][..]), ("eli", &[])];
/// let provider = vsl_testkit::OidcProvider::start("target/tmp", &people)?;
/// std::fs::write("oidc.toml", provider.settings(r#"approver = ["claim:finance", "eli"]"#))?;
/// // vsl serve --oidc oidc.toml --listen 127.0.0.1:PORT --page http://localhost:PORT
/// # std::io::Result::Ok(())
/// ```
///
/// Its one page is a form with `input[name=login]` and a `button`, and asks for no password or
/// consent. It then remembers the browser, so a second person needs another, or cleared cookies.
/// `NAME` has the claims `sub = NAME`, `groups` and `email = NAME@example.com`. Anyone who was not
/// listed can sign in too, with no group and an address that is not verified.
#[derive(Debug)]
pub struct OidcProvider {
    issuer: String,
    secret: NamedTempFile,
    child: Child,
    pipes: Mutex<(ChildStdin, BufReader<ChildStdout>)>,
}

impl OidcProvider {
    /// Starts one that knows `people` and their groups. The package is installed once, in `cache`.
    pub fn start(cache: impl AsRef<Path>, people: &[(&str, &[&str])]) -> io::Result<Self> {
        let secret = NamedTempFile::new()?;
        let person = |(name, groups): &(&str, &[&str])| [&[*name], *groups].concat().join(",");
        let mut child = Command::new("node")
            .arg(install(&cache.as_ref().join("oidc-provider"))?)
            .arg(secret.path())
            .args(people.iter().map(person))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (commands, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let mut answers = BufReader::new(answers);
        Ok(Self {
            issuer: line(&mut answers)?,
            secret,
            child,
            pipes: Mutex::new((commands, answers)),
        })
    }

    /// Its address, which is the `iss` of its tokens.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// The file that holds the secret of its client, `vsl-page`.
    pub fn secret_file(&self) -> &Path {
        self.secret.path()
    }

    /// A file for `vsl serve --oidc`. It ends with `[people]` and `roles`: lines that give
    /// `approver`, `auditor` or `operator` to a list of names and of `claim:GROUP`.
    pub fn settings(&self, roles: &str) -> String {
        let (issuer, secret) = (&self.issuer, self.secret_file().display());
        format!(
            "issuer = '{issuer}'\n\n\
             [sign_in]\nclient_id = 'vsl-page'\nclient_secret_file = '{secret}'\n\n\
             [people]\n{roles}\n"
        )
    }

    /// A JWT with exactly these `claims`, one line of JSON, signed with the provider's own key.
    pub fn sign(&self, algorithm: &str, claims: &str) -> io::Result<String> {
        self.ask(&format!("sign {algorithm} {claims}"))
    }

    /// While it is down, it hangs up on every request.
    pub fn set_down(&self, is_down: bool) -> io::Result<()> {
        self.ask(&format!("down {is_down}")).map(drop)
    }

    /// From now on its ID tokens hold only `sub`, and the rest must be asked for.
    pub fn keep_claims_for_userinfo(&self) -> io::Result<()> {
        self.ask("terse").map(drop)
    }

    /// Replaces all of its keys.
    pub fn rotate_keys(&self) -> io::Result<()> {
        self.ask("rotate").map(drop)
    }

    /// How often it was asked for its keys.
    pub fn key_fetches(&self) -> io::Result<u32> {
        self.ask("fetches")?.parse().map_err(io::Error::other)
    }

    fn ask(&self, command: &str) -> io::Result<String> {
        let (commands, answers) = &mut *self.pipes.lock().unwrap_or_else(PoisonError::into_inner);
        writeln!(commands, "{command}")?;
        line(answers)
    }
}

impl Drop for OidcProvider {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Gives the script's path.
fn install(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    // Another test may be installing.
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    let (path, script) = (
        folder.join("provider.mjs"),
        format!("// {PACKAGE}\n{SCRIPT}"),
    );
    if !fs::read_to_string(&path).is_ok_and(|found| found == script) {
        let quietly = ["--ignore-scripts", "--no-audit", "--no-fund"];
        let mut npm = Command::new("npm");
        npm.args(["install", "--prefix", ".", PACKAGE]);
        output_of(npm.args(quietly).current_dir(folder))?;
        fs::write(&path, script)?;
    }
    Ok(path)
}

fn line(answers: &mut BufReader<ChildStdout>) -> io::Result<String> {
    let stopped = || Err(io::Error::other("the OIDC provider has stopped"));
    answers.lines().next().unwrap_or_else(stopped)
}
