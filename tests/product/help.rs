//! The help is short, and true of each command.

use crate::project::Project;

fn commands(project: &Project, parent: &str) -> Vec<String> {
    let help = project.run(&format!("{parent} -h")).expect(0).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let below = names.flat_map(|name| commands(project, &format!("{parent} {name}")));
    [parent.to_owned()].into_iter().chain(below).collect()
}

#[test]
fn the_short_help_fits_one_screen() {
    let mut project = Project::new(&[]);
    project.env.push(("COLUMNS", "80".into()));
    let all = commands(&project, "");
    assert!(all.contains(&" models pull".into()));
    for command in all {
        let help = project.run(&format!("{command} -h")).out;
        assert!(help.lines().count() <= if command.is_empty() { 40 } else { 24 }, "{help}");
    }
}

#[test]
fn a_command_lists_only_the_flags_that_it_heeds_and_accepts_the_others() {
    let project = Project::new(&[]);
    let lists = |words: &str, flag: &str| project.run(words).expect(0).out.contains(&format!(" {flag} "));
    assert!(lists("fix -h", "--hint") && lists("models pull --help", "--device") && lists("fix --help", "--method"));
    assert!(
        !lists("models --help", "--hint") && !lists("models list --help", "--device") && !lists("fix -h", "--method")
    );
    for words in ["--json models list --seed 1", "models --json list", "--seed 1 models list --json"] {
        assert!(project.run(words).expect(0).json()["models"].is_array());
    }
}
