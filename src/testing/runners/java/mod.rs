//! Maven and Gradle, through the driver in `driver/`, whose server calls javac and JUnit itself.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::code::decode;
use crate::error::{OrRefuse, refuse};
use crate::paths;
use crate::testing::driver::{Driven, Driver, program, unpack};
use crate::testing::formats::junit::{self, Outcome};
use crate::testing::runner::Runner;
use crate::testing::scratch::Scratch;
use crate::testing::scratch::mirror::GRADLE;
use crate::testing::suite::{Suite, has_any, program_name, topmost};

pub const FILES: &[(&str, &str)] = program!("Build.java" "Driver.java" "Fork.java" "Framework.java" "Gradle.java" "Ids.java"
    "Jars.java" "Javac.java" "Json.java" "Jvm.java" "Maven.java" "NoShortcut.java"
    "Overlay.java" "Probes.java" "ProjectLoader.java" "Request.java" "Results.java" "Runner.java"
    "Shortcut.java" "Snapshot.java" "SurefireReport.java" "TestJvm.java" "Trace.java" "Tree.java"
    "Watchdog.java" "adapters/Jacoco.java" "adapters/Junit4.java" "adapters/Junit5.java" "aprt.gradle" "jacoco.gradle");
/// Where Maven and Gradle leave the results of a module's tests.
const REPORTS: [&str; 2] = ["target/surefire-reports", "build/test-results/test"];
const NEEDS_JDK: &str = "install a JDK of version 11 or later, and set JAVA_HOME to it";

pub fn imply(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    let tool = |wrapper: &str, installed: &str| {
        let wrapper = if cfg!(windows) {
            format!("{wrapper}.{}", if installed == "mvn" { "cmd" } else { "bat" })
        } else {
            wrapper.into()
        };
        topmost(folder, root, &[&wrapper])
            .map_or(installed.into(), |top| top.join(&wrapper).to_string_lossy().into_owned())
    };
    if has_any(folder, &["pom.xml"]) {
        // A module is built with those that it depends on, or their installed jars would run.
        let lists = |above: &Path, module: &Path| {
            let name = module.strip_prefix(above).unwrap_or(module).to_string_lossy().replace('\\', "/");
            let pom = std::fs::read_to_string(above.join("pom.xml")).unwrap_or_default();
            let listed = pom.split("<module>").skip(1).filter_map(|rest| rest.split('<').next());
            listed
                .map(|own| own.trim().trim_start_matches("./").trim_end_matches("pom.xml").trim_end_matches('/'))
                .any(|own| own == name)
        };
        let above = folder.ancestors().skip(1).filter(|above| above.starts_with(root));
        let top = Some(above.fold(folder, |top, above| if lists(above, top) { above } else { top }))
            .filter(|top| *top != folder);
        let maven = tool("mvnw", "mvn");
        let module = top.and_then(|top| folder.strip_prefix(top).ok()?.to_str());
        return Ok(Some(match top.zip(module) {
            Some((top, module)) => Suite::at(root, top, &[&maven, "test", "-pl", module, "-am"]),
            None => Suite::at(root, folder, &[&maven, "test"]),
        }));
    }
    Ok(has_any(folder, GRADLE).then(|| Suite::at(root, folder, &[&tool("gradlew", "gradle"), "test"])))
}

struct Java {
    name: &'static str,
    command: Vec<String>,
    /// The compiled driver.
    classes: OnceCell<PathBuf>,
}

pub fn recognise(Suite { command, .. }: &Suite) -> Option<Box<dyn Runner>> {
    let name = match program_name(command.first()?) {
        "mvn" | "mvnw" => "Maven",
        "gradle" | "gradlew" => "Gradle",
        _ => return None,
    };
    Some(Driven::boxed(Java { name, command: command.clone(), classes: OnceCell::new() }))
}

/// From the JDK that the build tools use.
fn jdk(tool: &str) -> String {
    let own = paths::variable("JAVA_HOME").and_then(|home| which::which(home.join("bin").join(tool)).ok());
    own.map_or(tool.into(), |path| path.to_string_lossy().into())
}

fn compile(folder: &Path) -> Result<()> {
    let sources = FILES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".java") && !name.contains('/'));
    let compiled =
        Command::new(jdk("javac")).args(["-encoding", "UTF-8", "-d", "."]).args(sources).current_dir(folder).output();
    match compiled.or_refuse("cannot run javac", NEEDS_JDK)? {
        output if output.status.success() => Ok(()),
        output => Err(refuse(
            format!("javac cannot compile aprt's driver:\n{}", String::from_utf8_lossy(&output.stderr)),
            NEEDS_JDK,
        )),
    }
}

impl Java {
    fn classes(&self) -> Result<&Path> {
        if let Some(classes) = self.classes.get() {
            return Ok(classes);
        }
        // Classes are of no use to an older JDK than the one that compiled them.
        let javac = which::which(jdk("javac")).map(|javac| dunce::canonicalize(&javac).unwrap_or(javac));
        let classes = unpack(FILES, &javac.unwrap_or_default().to_string_lossy(), compile)?;
        Ok(self.classes.get_or_init(|| classes))
    }

    /// The command that has the driver do `verb`.
    fn words(&self, verb: &str) -> Result<Vec<String>> {
        let java = jdk("java");
        let classes = self.classes()?.to_string_lossy();
        let ours = [&*java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &classes, "aprt.Driver", verb];
        Ok([&ours.map(String::from)[..], &self.command].concat())
    }
}

impl Driver for Java {
    fn name(&self) -> &'static str {
        self.name
    }

    fn last_failures(&self, suite: &Suite) -> Vec<String> {
        let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|own| own.path());
        let modules = entries(suite.here()).chain([suite.here()]);
        let reports = modules.flat_map(|module| REPORTS.map(|folder| module.join(folder))).flat_map(entries);
        let texts = reports.filter(|path| path.extension().is_some_and(|end| end == "xml")).flat_map(std::fs::read);
        let red = texts.map(decode).filter(|xml| xml.contains("<failure") || xml.contains("<error"));
        let failed = red.flat_map(|xml| junit::parse(&xml)).flatten().filter(|case| case.outcome == Outcome::Failed);
        // As `Ids.of` has them.
        failed
            .filter_map(|case| Some(format!("{}::{}", case.class, case.name.split(['(', '[', '{']).next()?)))
            .collect()
    }

    fn checkup(&self) -> Option<String> {
        let said =
            self.words("advise").and_then(|words| Ok(Command::new(&words[0]).args(&words[1..]).output()?.stdout));
        let advice = said.map_or(NEEDS_JDK.into(), |said| String::from_utf8_lossy(&said).into_owned());
        (!advice.is_empty()).then_some(advice)
    }

    fn cold(&mut self, scratch: &Scratch) -> Result<Command> {
        Ok(scratch.command(&self.words("run")?))
    }

    fn warm(&mut self, scratch: &Scratch) -> Result<Option<Command>> {
        Ok(Some(scratch.command(&self.words("serve")?)))
    }
}
