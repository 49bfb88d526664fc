//! The manual page: one for all commands.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::args::Args;

pub fn page() -> Result<Vec<u8>> {
    let command = Args::command();
    let mut page = Vec::new();
    let main = Man::new(command.clone());
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_description_section(&mut page)?;
    main.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    commands(&command, "aprt", &mut page)?;
    main.render_extra_section(&mut page)?;
    main.render_version_section(&mut page)?;
    Ok(page)
}

fn commands(parent: &clap::Command, words: &str, page: &mut Vec<u8>) -> Result<()> {
    for command in parent.get_subcommands() {
        let words = format!("{words} {}", command.get_name());
        let mut sections = Vec::new();
        let own = Man::new(command.clone().disable_help_flag(true));
        own.render_description_section(&mut sections)?;
        own.render_options_section(&mut sections)?;
        writeln!(page, ".SS \"{words}\"")?;
        String::from_utf8(sections)?
            .lines()
            .filter(|line| !line.starts_with(".SH"))
            .try_for_each(|line| writeln!(page, "{line}"))?;
        commands(command, &words, page)?;
    }
    Ok(())
}
