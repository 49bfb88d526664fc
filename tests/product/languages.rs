//! `aprt fix` with no test command, in a project of each language, with a real model.

use crate::project::Project;

fn check(sample: &str, function: &str, removed: &str) {
    let project = Project::from_fixture(&format!("projects/{sample}"));
    project.configure("");
    let before = project.bytes();
    let result = project.run("fix --json --without assessment").expect(0).json();
    assert_eq!((&result["suspects"][0]["function"], project.bytes()), (&function.into(), before), "{result}");
    assert!(
        result["patch"].as_str().unwrap().lines().any(|line| line.starts_with('-') && line.contains(removed)),
        "{result}"
    );
}

#[test]
fn rust() {
    check("cargo-workspace", "discounted", "saving");
}

#[test]
#[ignore = "needs Node.js"]
fn javascript() {
    check("node-test", "range", "Math.max");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    check("go", "Discounted", "saving");
}

#[test]
#[ignore = "needs Maven"]
fn java() {
    check("maven-junit4", "Prices.discounted", "discount");
}

/// Confinement keeps a JVM from answering `jcmd` there.
#[test]
#[ignore = "needs Maven"]
fn a_java_test_that_hangs_is_found_in_a_project_under_the_temporary_folder() {
    let (project, prices) = (Project::from_fixture("projects/maven-junit4"), "src/main/java/shop/Prices.java");
    project.write(prices, &project.read(prices).replace("return cents +", "while (percent > 0); return"));
    let result = project.run("locate --no-model --json --test-timeout 3").expect(0).json();
    assert!(result["failures"].as_array().unwrap().contains(&"shop.PricesTest::tenPercentOff".into()), "{result}");
    assert_eq!(result["suspects"][0]["function"], "Prices.discounted");
}

#[test]
#[ignore = "needs CMake"]
fn c() {
    check("cmake-c", "discounted", "saving");
}

#[test]
#[ignore = "needs a JDK"]
fn doctor_says_how_to_fetch_jacoco() {
    let mut project = Project::new(&[("pom.xml", "<project/>")]);
    let home = project.home.display().to_string();
    project.env.extend([("JAVA_TOOL_OPTIONS", format!("-Duser.home={home}")), ("GRADLE_USER_HOME", home)]);
    let report = project.run("doctor").out;
    assert!(report.contains("Maven: mvn test") && report.contains("fetch JaCoCo with `mvn dependency:get"), "{report}");
}

#[test]
#[ignore = "needs CMake"]
fn a_crash_is_put_down_to_the_calls_that_were_running() {
    let cmake = "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nenable_testing()\nadd_executable(t test_p.c p.c)\nadd_test(t t)\n";
    let code = "int size(int n) {\n    int all = 0;\n    while (n--)\n        all += 2;\n    return all;\n}\n\n\
        int first(int *p, int n) {\n    return p[n - n];\n}\n";
    let test = "int size(int), first(int *, int);\nint main(void) {\n    return first(0, size(3));\n}\n";
    let project = Project::new(&[("CMakeLists.txt", cmake), ("p.c", code), ("test_p.c", test)]);
    let suspect = &project.run("locate --no-model --json").expect(0).json()["suspects"][0];
    assert_eq!(suspect["function"], "first");
    assert!(suspect["reasons"].to_string().contains("on_stack"), "{suspect}");
}
