//! Who the provider's JWTs stand for.

use vsl_governor::{Digest, SignIn, Timestamp};

use super::claims::Claims;
use super::issuer::Issuer;
use super::jwt::{self, refused};
use super::settings::{Client, People, Standing};
use crate::http_error::HttpError;
use crate::tokens::{Binding, Holder, User};

pub(super) struct Provider {
    pub(super) issuer: Issuer,
    pub(super) audience: Vec<String>,
    pub(super) people: People,
    pub(super) clients: Vec<Client>,
}

impl Provider {
    /// Whoever sends `jwt` as their token.
    pub(super) async fn bearer(&self, jwt: &[u8]) -> Result<Holder, HttpError> {
        let claims = jwt::verify(jwt, &self.issuer, &self.audience).await?;
        let client = self.client_of(&claims)?;
        let holder = match client.machine().map_err(refused)? {
            Some(machine) => {
                // An agent that has lost its user's name must not pass for one that has no user.
                let named = client.user_claim.as_ref();
                let user_claim = match named {
                    _ if claims.has_actor() => Some(named.unwrap_or(&self.people.name_claim)),
                    named => named.filter(|it| claims.get(it).is_some()),
                };
                match user_claim {
                    Some(claim) => machine.acting_for(user_in(&claims, claim, client)?)?,
                    None => machine,
                }
            }
            None if client.role == Standing::Person => self.person(&claims, None)?,
            None => {
                let why = "this JWT only names a user; send it as `X-VSL-User`, beside a token";
                return Err(HttpError::forbidden(why));
            }
        };
        Ok(holder.until(claims.expires()))
    }

    /// The user whom a caller shows with `jwt`, and until when.
    pub(super) async fn user(&self, jwt: &[u8]) -> Result<(User, Timestamp), HttpError> {
        let claims = jwt::verify(jwt, &self.issuer, &self.audience).await?;
        // Were a person's own JWT taken, it would become the habit to hand agents one that approves.
        let client = self.client_of(&claims)?;
        if client.role != Standing::User {
            let why = "`X-VSL-User` takes only the JWT of a client whose role is `user`";
            return Err(HttpError::forbidden(why));
        }
        let user = user_in(&claims, &self.people.name_claim, client)?;
        Ok((user, claims.expires()))
    }

    /// A person, with their role. A claim that `claims` lack may be among `more`.
    pub(super) fn person(
        &self,
        claims: &Claims,
        more: Option<&Claims>,
    ) -> Result<Holder, HttpError> {
        let (name, groups) = (&self.people.name_claim, &self.people.groups_claim);
        let name = (claims.name(name)).or_else(|why| more.map_or(Err(why), |it| it.name(name)));
        let name = name.map_err(HttpError::forbidden)?;
        let with_groups = more.filter(|_| claims.get(groups).is_none());
        let groups = with_groups.unwrap_or(claims).texts(groups);
        let subject = claims.name("sub").map_err(refused)?;
        let role = self.people.role(&name, &groups).ok_or_else(|| {
            HttpError::forbidden(format_args!("{name} has no role on this server"))
        })?;
        let identity = Digest::of(format!("person {subject}"));
        let mut holder = Holder::new(identity, name, role, Binding::default()).map_err(refused)?;
        holder.sign_in = Some(SignIn {
            claims: groups.into_iter().map(str::to_owned).collect(),
            issuer: self.issuer.name.clone(),
            subject,
        });
        Ok(holder)
    }

    /// The client decides what a JWT stands for, and never its subject: an agent's token for a user
    /// has that user's name and groups.
    fn client_of(&self, claims: &Claims) -> Result<&Client, HttpError> {
        let is_holder = |client: &&Client| match client.role {
            // A client's token for itself is nobody's.
            Standing::Person | Standing::User => {
                claims.relying_party() == Some(&client.id) && claims.text("sub") != Some(&client.id)
            }
            Standing::Agent | Standing::Executor | Standing::Auditor => {
                claims.holder() == Some(&client.id)
            }
        };
        self.clients.iter().find(is_holder).ok_or_else(|| {
            let holder = claims.holder().unwrap_or("a client that it does not name");
            HttpError::forbidden(format_args!(
                "this JWT is held by {holder}, and no [[client]] gives it a role on this server"
            ))
        })
    }
}

fn user_in(claims: &Claims, name_claim: &str, client: &Client) -> Result<User, HttpError> {
    Ok(User {
        name: claims.name(name_claim).map_err(refused)?,
        // A client's token for itself may name a user, whose subject it does not give.
        subject: claims.name("sub").ok().filter(|it| *it != client.id),
    })
}
