//! Programs that take a password under an option whose name does not say so.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Program {
    /// `-u me:PASSWORD`, under these options.
    Pair(&'static str),
    /// `-pPASSWORD`. With a space, what follows is something else.
    Glued,
    /// `-p PASSWORD`, under these options.
    Option(&'static str),
    /// `gh`, whose next word decides.
    Gh,
}

impl Program {
    /// The program whose options follow `word`, given the `current` one before it.
    pub(crate) fn after(current: Option<Self>, word: &str) -> Option<Self> {
        if current == Some(Self::Gh) {
            return match word {
                "" => current,
                "secret" => Some(Self::Option("-b --body")),
                _ => None,
            };
        }
        Some(match word {
            "curl" | "curl.exe" => Self::Pair("-u -U -su -sSu --user --proxy-user"),
            "http" | "https" | "xh" if current.is_none() => Self::Pair("-a"),
            // These start another command, whose `-p` is a port.
            "ssh" | "scp" | "sftp" | "rsync" if current == Some(Self::Option("-p")) => return None,
            _ if current.is_some() => return current,
            "mysql" | "mysqldump" | "mysqladmin" | "mysqlimport" | "mariadb" | "mariadb-dump"
            | "7z" | "7za" | "rar" | "unrar" => Self::Glued,
            "gh" => Self::Gh,
            "sshpass" | "login" | "twine" | "mongo" | "mongosh" | "mongodump" | "mongorestore"
            | "cqlsh" => Self::Option("-p"),
            "redis-cli" | "valkey-cli" => Self::Option("-a"),
            "sqlcmd" | "bcp" | "zip" | "unzip" | "mosquitto_pub" | "mosquitto_sub" | "ipmitool" => {
                Self::Option("-P")
            }
            "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapwhoami" => Self::Option("-w"),
            "ssh-keygen" => Self::Option("-N"),
            "openssl" => Self::Option("-k"),
            "smbclient" => Self::Pair("-U --user"),
            _ => return None,
        })
    }

    /// The option that `word` starts with, if a password follows it.
    pub(crate) fn option(self, word: &str) -> Option<&'static str> {
        match self {
            Self::Gh => None,
            Self::Glued => word.starts_with("-p").then_some("-p"),
            // Unlike the others, `openssl` has long options with one dash.
            Self::Option("-k") => (word == "-k").then_some("-k"),
            Self::Pair(options) | Self::Option(options) => options.split(' ').find(|option| {
                (word.strip_prefix(option)).is_some_and(|rest| {
                    option.len() == 2 || rest.is_empty() || rest.starts_with('=')
                })
            }),
        }
    }
}

/// Whether `option` takes `me:PASSWORD` in any program that has it.
pub(crate) fn takes_pair(option: &str) -> bool {
    matches!(
        option,
        "--proxy-user" | "--auth" | "--basic-auth" | "--creds"
    )
}
