//! The story of `aprt explain` leads to the line that made a value, and says so in full.

use crate::project::Project;
use crate::recording::{explain, javascript, python};

fn story(project: &Project) -> String {
    project.run("explain --no-model").expect(0).out
}

/// The scene that says who made the wrong value.
fn maker(story: &str) -> &str {
    story.lines().find(|line| line.contains("produces the value")).expect(story)
}

#[test]
fn a_value_is_credited_to_the_line_that_stored_it_and_not_to_its_reader() {
    let code = "def fill():\n    xs = [1, 2, 3]\n    xs[1] = -1\n    return xs\n\n\ndef at(i):\n    xs = fill()\n    return xs[i]\n";
    let told = story(&python(code, "    assert at(1) == 2\n"));
    assert!(maker(&told).starts_with("work.py:3  fill() produces the value -1"), "{told}");

    let code = "from concurrent.futures import ThreadPoolExecutor\n\n\ndef area(side):\n    return side * 101\n\n\n\
        def pooled(side):\n    job = ThreadPoolExecutor().submit(area, side)\n    return job.result()\n";
    let told = story(&python(code, "    assert pooled(3) == 9\n"));
    // It is only "probably" so if the thread has begun before the line that waits for it.
    assert!(
        maker(&told).replace("probably ", "").starts_with("work.py:5  area(side=3) produces the value 303"),
        "{told}"
    );
}

#[test]
fn after_a_raise_come_its_condition_and_the_origin_of_that() {
    let code = "def limit(size):\n    return size - 1\n\n\ndef admit(count, size):\n    most = limit(size)\n    \
        if count > most:\n        raise ValueError('full')\n    return count\n";
    let told = story(&python(code, "    assert admit(4, 4) == 4\n"));
    assert!(told.contains("if count > most:") && told.contains("return size - 1"), "{told}");
}

#[test]
fn a_function_that_only_adds_up_ranks_below_those_that_compute() {
    let code = "def subtotal(items):\n    return sum(price + count for price, count in items)\n\n\n\
        def shipping(items):\n    return 5\n\n\ndef total(items):\n    return subtotal(items) + shipping(items)\n";
    let result = explain(&python(code, "    assert total([(10, 3)]) == 35\n"));
    assert_eq!(result["suspects"][0]["function"], "subtotal", "{}", result["suspects"]);
}

#[test]
fn long_code_is_wrapped_whole_and_a_method_has_its_class_and_its_arguments_names() {
    let names = Vec::from_iter((1..=9).map(|number| format!("a_rather_long_name_{number}")));
    let code = format!(
        "class Schema:\n    def load(self, partial):\n        {} = partial\n        return {}\n",
        names.join(" = "),
        names.join(" * ")
    );
    let told = story(&python(&code, "    assert Schema().load(2) == 18\n"));
    assert!(told.contains("Schema.load(partial=2) produces the value 512") && !told.contains('…'), "{told}");
    assert!(told.lines().all(|line| line.chars().count() <= 120), "{told}");
}

#[test]
#[ignore = "needs Node.js"]
fn the_functions_within_a_long_constructor_are_suspects_of_their_own() {
    let unused =
        String::from_iter((0..30).map(|number| format!("  function unused{number}() {{\n    return 0;\n  }}\n")));
    let code = format!(
        "exports.Pager = function Pager() {{\n  this.last = function (items) {{\n    return items * 7;\n  }};\n{unused}}};\n"
    );
    let result = explain(&javascript(&code, "equal(new work.Pager().last(2), 2);"));
    let first = &result["suspects"][0];
    assert!(first["class"] == "Pager" && first["function"].as_str().unwrap().ends_with("last"), "{first}");
}

#[test]
fn of_nested_calls_the_outer_result_is_the_one_that_the_test_checks() {
    let code = "def load(text):\n    return int(text)\n\n\ndef scale(number):\n    return number * 30\n";
    let told = story(&python(code, "    if scale(load('41')) != 123:\n        raise AssertionError('no')\n"));
    assert!(maker(&told).contains("scale(number=41) probably produces the value 1230"), "{told}");
}

#[test]
fn an_earlier_call_with_an_equal_result_is_not_taken_for_the_source() {
    let code = "class Shelf:\n    def __init__(self):\n        self.stock = {'a': 0, 'b': 1}\n\n    \
        def put(self, key, count):\n        self.stock[key] = count\n\n    \
        @property\n    def order(self):\n        return list(self.stock.keys())\n";
    let test = "from shelf import Shelf\n\n\ndef test_order():\n    shelf = Shelf()\n    assert shelf.order == ['a', 'b']\n    \
        shelf.put('a', 3)\n    assert shelf.order == ['b', 'a']\n";
    let told = Project::new(&[("shelf.py", code), ("test_shelf.py", test)]).run("explain --no-model").expect(0).out;
    let line = told.lines().find(|line| line.contains("return list(")).expect(&told);
    assert!(line.contains("'a': 3") && !told.contains("probably"), "{told}");
}
