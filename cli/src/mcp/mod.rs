//! `leashfs mcp`: an agent's tools over the Model Context Protocol, on standard input and output.

mod approval;
mod form;
mod input;
mod queue;
mod server;
mod transport;

use std::{env, io, time::Duration};

use leashfs::{Config, Error, ErrorKind, Result, Wait};
use rmcp::{ServiceExt, service::ServerInitializeError};

use self::{server::Server, transport::Stdio};
use crate::{Status, arguments::Arguments};

/// Serves until the client closes standard input.
pub fn serve(config: &Config, arguments: &Arguments, seconds_to_answer: u32) -> Result<Status> {
    ensure_the_fence_is_meant(arguments)?;
    let mut agent = config.agent(arguments.agent.as_deref())?.show_images();
    if agent.can_pause() {
        agent = agent.checkpointer(config.checkpointer()?);
    }
    let agent = agent.build()?;
    let thread = arguments.thread.clone().unwrap_or(format!("mcp-{:08x}", fastrand::u32(..)));
    let patience = Duration::from_secs(seconds_to_answer.into());
    let serving = async {
        match Server::new(config, agent, &thread, patience).await.serve(Stdio::open()?).await {
            Ok(running) => drop(running.waiting().await.map_err(io::Error::other)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(Error::new(ErrorKind::Io, error.to_string())),
        }
        Ok(Status::Done)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Wait::Brief.allowed(|| runtime.block_on(serving))
}

/// A client starts its server in a folder of its own choice, and nobody watches.
fn ensure_the_fence_is_meant(arguments: &Arguments) -> Result<()> {
    if arguments.config.is_some() || arguments.root.is_some() {
        return Ok(());
    }
    let folder = env::current_dir()?;
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_wide = folder.parent().is_none() || home.is_some_and(|home| home.starts_with(&folder));
    if is_wide && !folder.join(Config::FILE_NAME).is_file() {
        let reason = format!(
            "this would serve all of {}; name the folder with --root, or a file with --config",
            folder.display()
        );
        return Err(Error::new(ErrorKind::InvalidConfig, reason));
    }
    Ok(())
}
