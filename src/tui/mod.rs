use crate::{config::Options,engine::{Job,log::Log},session::{Record,Session}};
pub struct Look; impl Look { pub fn load(_:&Options)->anyhow::Result<Self>{Ok(Look)} }
pub struct Ending{pub interrupted:bool,pub session:Session}
pub fn restore_terminal(){}
pub fn run(_:Job,_:Option<(Log,Vec<Record>)>,_:Look)->anyhow::Result<Ending>{anyhow::bail!("no")}
