//! Every weight of the search, each with its reason.
//!
//! None is fitted. They were chosen with the real bugs of `docs/benchmarks.md` in view. Limits
//! on sizes and counts are not weights, and stand beside the code that they bound.

/// What each kind of evidence adds to a suspect's Ochiai score, which is at most 1.
pub mod evidence {
    /// The innermost frame is the best single sign that a stack gives.
    pub const RAISED_HERE: f32 = 0.35;
    /// Most frames only pass a call on.
    pub const ON_THE_STACK: f32 = 0.1;
    /// The test checks this function's result, though the fault may lie deeper.
    pub const CALLED_ON_THE_FAILING_LINE: f32 = 0.15;
    /// The author has said what the test is about.
    pub const IN_THE_TESTS_NAME: f32 = 0.2;
    /// The test is named after the class or file, which narrows less.
    pub const TESTS_ITS_OWNER: f32 = 0.1;
    /// A message often names the caller too.
    pub const IN_THE_MESSAGE: f32 = 0.1;
    /// At most, where a long run's output is all there is to go by. Not tuned.
    pub const LIKE_THE_OUTPUT: f32 = 0.3;
    /// An object of this constructor's class lacks a field.
    pub const LEFT_OUT_A_FIELD: f32 = 0.6;
    /// A factor: a failure's message calls `__repr__` or `fmt`, so few passing tests run it.
    pub const ONLY_REPORTS: f32 = 0.4;
    /// A test that just went red was most often broken by the work in hand.
    pub const UNCOMMITTED: f32 = 0.5;
    /// The same, for someone who commits before testing.
    pub const IN_THE_LAST_COMMIT: f32 = 0.15;
    /// Times the logarithm of the lines that run: among equals, more code is more room for the fault.
    pub const ROOM: f32 = 0.02;
    /// The sum that is shown as a score of 1.
    pub const CERTAIN: f32 = 2.2;

    /// In place of Ochiai's, without coverage: a name in the test is a good guess at a call.
    pub const NAMED_BY_THE_TEST: f32 = 0.7;
    /// What is left of that with each further call, since names alone mislead more at each.
    pub const EACH_CALL_FURTHER: f32 = 0.7;
    /// A frame did run, but may be of shared plumbing.
    pub const ONLY_ON_THE_STACK: f32 = 0.6;
    /// It did run, but so does all lazy set-up.
    pub const RAN_EARLIER: f32 = 0.3;
    /// The same code, if it made the wrong value: about the Ochiai score of its caller.
    pub const MADE_IT_EARLIER: f32 = 0.8;
    /// Where a test starts a program, what `main` reaches, as a share of what the test itself does.
    pub const THROUGH_MAIN: f32 = 0.7;
    /// With no other lead: any function, and more for each word of its name that the test has.
    pub const ANY_FUNCTION: f32 = 0.05;
    pub const EACH_SHARED_WORD: f32 = 0.1;
}

/// Factors on that sum, for what the recording shows a function to have done. A search over them on
/// the odd-numbered real bugs found little between any that keep this order.
pub mod roles {
    /// The value that the test saw was computed here, or the error raised.
    pub const MADE: f32 = 1.15;
    /// What it computed went into that. A fault is as often in an input as in the last step.
    pub const FED: f32 = 1.1;
    /// Most helpers only decide a branch, but so does a faulty predicate.
    pub const STEERED: f32 = 1.0;
    /// A wrapper gets all the coverage and the names of what it calls, and has no room for the fault.
    pub const PASSED_ON: f32 = 0.65;
    /// Such a caller too has the names of the test, but it may lack a check or give a wrong argument.
    pub const CALLED_IT: f32 = 0.8;
    /// A sum has the names of the test and little room for the fault, but `+` may be the wrong operator.
    pub const SUMMED: f32 = 0.75;
    /// Code that should have had an effect and had none looks the same, so this is no acquittal.
    pub const UNRELATED: f32 = 0.65;
    /// It ran, but at import or as a constant.
    pub const UNRECORDED: f32 = 0.7;
    /// Only other failing tests run it, and most failures of one run have one cause.
    pub const OF_ANOTHER_FAILURE: f32 = 0.75;
    /// It is a suspect only by its name, and the recorded test does not run it.
    pub const NOT_RUN: f32 = 0.3;
    /// It may be in the part of a long run that is left out, which says little.
    pub const LEFT_OUT: f32 = 0.95;
    /// With no passing test, a line that no other check ran is the nearest thing to a high Ochiai score.
    pub const ONLY_FOR_THE_FAILURE: f32 = 1.25;
    /// Up to this share more for being near the failure in the slice, which decides among equals.
    pub const NEARNESS: f32 = 0.05;
    /// The distance at which half of that is left.
    pub const NEAR: f32 = 20.0;
}

/// The length of each kind of link in the backward slice. The shortest way to a step tells its story.
pub mod slicing {
    /// The wrong value itself is followed before anything else.
    pub const CARRIED: u32 = 0;
    /// A variable or a result that the step used.
    pub const READ: u32 = 2;
    /// What a call changed on its way, which the caller may never look at.
    pub const EFFECT: u32 = 3;
    /// The condition under which the step ran. From here up, a link is of control and not of data.
    pub const GOVERNS: u32 = 4;
    /// An earlier condition, whose other way might have changed the outcome.
    pub const MIGHT_HAVE_CHANGED: u32 = 5;
    /// The step that made the call.
    pub const CALLED: u32 = 6;
}

/// How much a line deserves one of the story's places.
pub mod story {
    /// Where the test failed, and the test's own line.
    pub const FAILURE: f32 = 10.0;
    /// Where the wrong value was made.
    pub const MAKER: f32 = 8.0;
    /// The condition that let that run, and where its value was made.
    pub const CONDITION: f32 = 3.0;
    /// The conditions further out around the failure or the maker.
    pub const OUTER_CONDITION: f32 = 2.7;
    pub const EACH_CONDITION_FURTHER: f32 = 0.7;
    /// A line that only hands the value on tells little, but joins the others.
    pub const ON_THE_WAY: f32 = 1.0;
    /// For the best suspects, times their share of the best score: the line to look at first, and each other line.
    pub const SUSPECTS: [(f32, f32); 5] = [(6.0, 2.6), (3.0, 1.6), (2.6, 1.2), (2.2, 0.8), (1.8, 0.6)];
    /// Factors on those others. A line that every passing test runs keeps this share.
    pub const COLD: f32 = 0.4;
    /// A fault is often in what failed to have an effect.
    pub const OFF_THE_SLICE: f32 = 0.7;
    /// A factor on a later suspect that the failure is not seen to depend on, where the wrong value has a known maker.
    pub const BESIDE_THE_POINT: f32 = 0.3;
    pub const NO_VALUES: f32 = 0.3;
    pub const EACH_LINE_FURTHER: f32 = 0.05;
    /// The best suspect's lines of more than this weight fill the places that are left.
    pub const FILLING: f32 = 0.1;
    /// Below this, a place is better left empty.
    pub const LEAST: f32 = 0.6;
}

/// Factors on a suspect's score, for what the search finds out. Each counts once.
pub mod findings {
    /// Taking back what has changed in it makes the tests pass.
    pub const BREAKS_IT: f32 = 4.0;
    /// The user has a reason to speak of it.
    pub const IN_A_HINT: f32 = 4.0;
    /// The model doubts some token of most functions, so this says little.
    pub const DOUBTED: f32 = 1.1;
    /// The promise of a fork that counts as such a doubt.
    pub const TELLING_FORK: f32 = 0.9;
    /// A test has seen that this code matters, though a caller can make up for a fault too.
    pub const PATCH_HELPS: f32 = 1.3;
    /// Times the best score: once a patch to its use passes, a function or a constant is searched next.
    pub const CALL_PATCHED: f32 = 1.05;
    /// They pass with one of its conditions forced, which may also only skip the faulty code.
    pub const FORCED: f32 = 1.3;
    /// The tests pass in the last commit, so the fault is in what has changed since. Not tuned.
    pub const BROKEN_SINCE_COMMIT: f32 = 1.5;
    /// They fail there alike, which takes back about what `evidence::UNCOMMITTED` gave. Not tuned.
    pub const BROKEN_IN_COMMIT: f32 = 0.7;
}

/// The most that each task of AgentFL can take from a score. A small model ranks worse than the
/// evidence does, so together they only reorder suspects that are close.
pub mod agentfl {
    /// From names and docs of classes, which say least.
    pub const CLASS: f32 = 0.05;
    /// From names and docs of functions.
    pub const METHOD: f32 = 0.15;
    /// From each function's code, alone.
    pub const REVIEW: f32 = 0.15;
    /// From the reviews, which have counted already.
    pub const PICK: f32 = 0.1;
    /// Below this share of the best score, the tasks together could not lift a suspect to the top.
    pub const SHORT_LIST: f32 = 0.6;
}

/// How suspicious a line is, from 0 to 1, and what a change there is worth.
pub mod heat {
    /// Without coverage, a line beside those on the stack.
    pub const OFF_THE_STACK: f32 = 0.7;
    /// Coverage has no event for a line such as `else:`, so a line has this share of its neighbour's.
    pub const NEIGHBOUR: f32 = 0.5;
    /// The least under a patch, which takes the tests to lines that they did not reach before.
    pub const UNDER_A_PATCH: f32 = 0.1;
    /// The share left to the other lines when the user names one.
    pub const NOT_NAMED: f32 = 0.5;
    /// A change to a line that the failing tests never run can hardly fix them.
    pub const WORTH_IF_NOT_RUN: f32 = 0.002;
    /// The least worth of a line that runs, however many passing tests run it too.
    pub const WORTH_IF_RUN: f32 = 0.25;
    /// Added to the model's doubt of a line, so that heat still picks the hottest where it has none.
    pub const UNDOUBTED: f32 = 0.5;
}

/// The share of the model's time that each place gets.
pub mod sites {
    /// The user knows better than the evidence.
    pub const PINNED: f32 = 100.0;
    /// What is left for the original code once the user has chosen a candidate to go on from.
    pub const BESIDE_THE_CHOSEN: f32 = 0.01;
    /// A partial fix is often a wrong one, so the original code keeps its full share beside it.
    pub const ON_A_PARTIAL_FIX: f32 = 0.6;
    /// Taking a test further is weaker evidence still.
    pub const ON_HEADWAY: f32 = 0.4;
    /// What each rank leaves to the next: most faults are in the first few suspects.
    pub const EACH_RANK: f32 = 0.7;
    /// Scores are guesses, so no suspect counts for less than this.
    pub const LEAST_SCORE: f32 = 0.05;
    /// A wrapper or a getter with fewer lines has little room for a fault.
    pub const ROOMY_LINES: f32 = 3.0;
}

/// What each way's next step promises for its cost. Forks and mutations find nearly all patches on
/// two cores, so they come first.
pub mod ways {
    pub struct Priority {
        /// Of its first step.
        pub first: f32,
        /// The power of the number of steps by which that falls.
        pub steepness: f32,
    }

    /// Reverts need no model, so their candidates are tested while it reads.
    pub const FREE: f32 = 10.0;
    /// The user's hints and questions should show in the very next patch.
    pub const ANSWERED: Priority = Priority { first: 2.0, steepness: 2.0 };
    /// Mutations are cheap once the function has been read.
    pub const MUTATIONS: Priority = Priority { first: 1.6, steepness: 1.3 };
    /// A stub has nothing to fork from.
    pub const WRITE: Priority = Priority { first: 8.0, steepness: 0.5 };
    /// The unit. Its first batch has most of its fixes.
    pub const BRANCH: Priority = Priority { first: 1.0, steepness: 1.6 };
    /// It costs two test runs, and then has few and likely edits.
    pub const CONDITIONS: Priority = Priority { first: 0.7, steepness: 1.5 };
    /// It has to read a longer prompt.
    pub const REREAD: Priority = Priority { first: 0.2, steepness: 1.2 };
    /// Writing costs several times what reading does, and has yet to find a patch that forks and mutations miss.
    /// But samples do not run out.
    pub const TOKENREPAIR: Priority = Priority { first: 0.08, steepness: 0.7 };
    /// Rewrites that are not forked afterwards give fewer candidates for the time.
    pub const REWRITE: Priority = Priority { first: 0.03, steepness: 0.7 };
    /// A task of AgentFL seldom changes where the search looks.
    pub const LOCATING: f32 = 0.01;
    /// But someone reads what it finds: first the possible causes, and then the rest.
    pub const EXPLAINING: [f32; 2] = [0.4, 0.15];

    /// Few fixes have a lower prior, so a way promises less once its best is below it.
    pub const HOPEFUL_PRIOR: f32 = 0.05;
    /// Beyond this many bytes, a rewrite promises less the longer the function is.
    pub const SHORT_BYTES: f32 = 400.0;
    /// And beyond this many, so does the first step of any way that has to read it.
    pub const LONG_BYTES: f32 = 1600.0;
    /// A function of fewer lines has sooner given all that it has.
    pub const FEW_LINES: f32 = 5.0;
    /// Below this share of a step that waits for a verdict, it is better to wait too.
    pub const WORTH_STARTING: f32 = 0.3;
}

/// Factors on the probability of a fork's token.
pub mod forks {
    /// A signature is seldom wrong, and the model would name every parameter otherwise.
    pub const SIGNATURE: f32 = 0.02;
    /// The model cannot know what the author called a variable.
    pub const RENAMING: f32 = 0.05;
    /// Times the root of the promise, when the model sees the code and so copies nearly all of it.
    pub const REREAD: f32 = 0.5;
    /// What a fork leaves to the forks of what grew from it: two changes are rarer than one.
    pub const OFFSHOOT: f32 = 0.25;
    /// What each token further into the growth leaves of that, as the line is more settled.
    pub const EACH_TOKEN_FURTHER: f32 = 0.9;
    /// In a rewrite, how much less suspicious each later token is: TokenRepair's α, from its paper.
    pub const LATER_TOKEN: f32 = 0.5;
    /// A token with less than this share of the likeliest alternative's probability is not forked to.
    pub const LESSER_CHOICE: f32 = 0.1;
    /// Below this promise a fork is noise.
    pub const FLOOR: f32 = 1e-6;
}

/// The share of a fork's promise for each patch made of it, next to 1 for the whole line replaced.
pub mod splices {
    /// The model meant a new line, or a later one, rather than another.
    pub const INSERT_OR_DELETE: f32 = 0.8;
    /// One token is the commonest fix, but the model has not seen what follows it.
    pub const ONE_TOKEN: f32 = 0.7;
    /// A model that has not seen the line gets its end wrong even where it mends its start.
    pub const REJOIN: f32 = 0.6;
    /// A new branch, or a block for a statement: the model's text, in a place that we chose.
    pub const RESTRUCTURE: f32 = 0.5;
    /// Its condition joined to the old one or around the statement: several are tried, and one at
    /// most is right.
    pub const COMBINE: f32 = 0.3;
}

/// Priors of proposals that do not come from a fork.
pub mod priors {
    /// Words removed plus words added, up to which a change may be a slip of the hand.
    pub const SMALL_EDIT_WORDS: usize = 8;
    /// A revert or the best mutation: about as good as a good fork.
    pub const EDIT: f32 = 0.3;
    /// Times the root of its least likely token. A rewrite changes much, and any of it may be wrong.
    pub const REWRITE: f32 = 0.1;
    /// A rewrite that the user's words have guided is what they wait for.
    pub const GUIDED: f32 = 1.0;
    /// The edit has fixed a test already.
    pub const MOVED: f32 = 1.0;
    /// A factor for one that was slow in a schema or fits none, and so costs as much as fifty that do.
    pub const SET_ASIDE: f32 = 0.02;
}

/// Testing the edits that sifting and fitting leave, before the model has weighed them.
pub mod scouting {
    /// The power of a site's weight. A test costs far less than the model's reading does.
    pub const EVENNESS: f32 = 0.7;
    /// A lighter edit waits for the model.
    pub const FLOOR: f32 = 0.04;
    /// The share of its prior that an edit has without the model's opinion.
    pub const UNWEIGHED: f32 = 0.3;
}

/// Testing mutations that the model has not weighed.
pub mod sweep {
    /// The power of a site's weight. That is set for the model, which cannot afford as many places.
    pub const EVENNESS: f32 = 0.5;
    /// A site's weight falls with this power of its rank, which leaves more to the last than `EACH_RANK` does.
    pub const FALLOFF: f32 = 1.4;
    /// Of all the mutations of a function of some fifteen lines.
    pub const USUAL_WEIGHT: f32 = 25.0;
    /// A lighter mutation is on a line that the failing tests never run.
    pub const FLOOR: f32 = 0.003;
    /// Once all heavier mutations have been proposed, the model has little to choose from.
    pub const COVERED: f32 = 0.1;
}

/// How common each mutation is, next to 1 for `<` in place of `<=`. Where the code offers many of one
/// kind, each gets less, so that no kind floods the queue.
pub mod mutations {
    /// Shared among the other operators of its kind.
    pub const OTHER_OPERATOR: f32 = 2.0;
    /// Nearly every `=` is meant.
    pub const OTHER_ASSIGNMENT: f32 = 0.05;
    /// A number that is off by one.
    pub const NEXT_NUMBER: f32 = 0.6;
    /// Any number may have been meant as zero, but few were.
    pub const ZERO: f32 = 0.1;
    /// Shared among the members in use, of which more differ in type than variables do.
    pub const OTHER_MEMBER: f32 = 0.6;
    /// One name of a pair for the other, as after a copy; all of a call's; and a check of only one.
    pub const TWIN: f32 = 0.5;
    pub const MIRRORED: f32 = 0.3;
    pub const TWINS_CHECK: f32 = 0.3;
    /// A stray sign or `not`: there are few, and each turns a result around.
    pub const DROP_UNARY: f32 = 0.7;
    /// Operands in the wrong order, where order matters.
    pub const SWAP_OPERANDS: f32 = 0.5;
    /// The same where it matters only for strings and side effects; a receiver and its argument too.
    pub const SWAP_UNLIKELY: f32 = 0.1;
    /// A term too many.
    pub const DROP_OPERAND: f32 = 0.4;
    /// Arguments in the wrong order.
    pub const SWAP_ITEMS: f32 = 0.4;
    /// An argument too many mostly fails to build, so it would have been seen.
    pub const DROP_ITEM: f32 = 0.15;
    /// A condition the wrong way round, or its two results.
    pub const INVERT: f32 = 0.3;
    /// A call or a condition around a value that needed none.
    pub const UNWRAP: f32 = 0.2;
    /// A pattern from the language's own list of mutations.
    pub const IDIOM: f32 = 0.3;
    /// Any count may be off by one, so there are many of these.
    pub const OFF_BY_ONE: f32 = 0.15;
    /// A missing conversion that the function uses elsewhere.
    pub const WRAP_FAMILIAR: f32 = 0.3;
    /// One that it does not use: every value could take each of them.
    pub const WRAP_UNFAMILIAR: f32 = 0.06;
    /// The share of either for the object of a member, which needs its type.
    pub const WRAP_RECEIVER: f32 = 0.3;
    /// A value tested for truth, where it should be tested for presence.
    pub const EXACT_CONDITION: f32 = 0.4;
    /// A missing guard.
    pub const GUARD: f32 = 0.1;
    /// A statement too many: one candidate a line, and cheap to rule out.
    pub const DROP_STATEMENT: f32 = 0.5;
    /// Most neighbouring statements may stand in either order, or do not build in the other.
    pub const SWAP_LINES: f32 = 0.1;
    /// Whole blocks are misplaced more rarely still.
    pub const SWAP_BLOCKS: f32 = 0.05;
    /// A last line that is indented too far, which Python does not notice.
    pub const DEDENT: f32 = 0.4;
    /// A missing `break`, `return` or step: there are several for every block.
    pub const ADD_STEP: f32 = 0.08;

    /// A member with a like name, times the likeness; and what a word in common adds to that.
    pub const NAMESAKE: f32 = 0.6;
    pub const SHARED_WORD: f32 = 0.4;
    /// A helper that nothing uses, called in place of another, or around one of many values.
    pub const SPARE_INSTEAD: f32 = 0.6;
    pub const SPARE_AROUND: f32 = 0.4;
    /// Over the square of how often the parameter is named, which is once if it is unused.
    pub const PASS_ON: f32 = 1.0;
    /// The error went past this very handler.
    pub const CATCH_TOO: f32 = 1.5;
    pub const SIBLINGS_GUARD: f32 = 0.6;
    /// The error names the field; this is for the likeliest value.
    pub const MISSING_FIELD: f32 = 1.5;
    /// Mutations of at least the first weight are also made at all their places, with this share.
    pub const WORTH_REPEATING: f32 = 0.3;
    pub const AT_LIKE_PLACES: f32 = 0.7;

    /// What a like function has in the same place: its lines, one of its statements, or a few of its words.
    pub const KIN_LINES: f32 = 0.8;
    pub const KIN_STATEMENT: f32 = 0.5;
    pub const KIN_WORDS: f32 = 0.4;
    /// The share for such an edit that keeps the other's names, though this function has its own for them.
    pub const KIN_UNRENAMED: f32 = 0.2;
    /// With more such edits than this, the two have gone their own ways, and each edit gets less.
    pub const FEW_DIFFERENCES: f32 = 8.0;
    /// The share of their names that two functions must have in common, and of their letter pairs, two lines.
    pub const LIKE_FUNCTIONS: f32 = 0.25;
    pub const LIKE_LINES: f32 = 0.5;
    /// A call of a helper that nothing uses, as a statement of its own.
    pub const SPARE_STEP: f32 = 0.3;
    /// The test waits for another error than this statement raises.
    pub const DEMANDED_ERROR: f32 = 1.5;

    /// Several statements too many, or one out of place: over how many more than one it concerns.
    pub const DROP_STATEMENTS: f32 = 0.1;
    pub const MOVE: f32 = 0.1;
    /// The share of an edit's weight for that edit with the variable gone that it leaves unused.
    pub const WITH_DEFINITION: f32 = 1.0;
    /// A line once more for another name, shared among the names of a kind; more if the names share a word.
    pub const REPEAT_FOR_THE_ERROR: f32 = 1.0;
    pub const REPEAT_FOR_A_PARAMETER: f32 = 0.15;
    pub const REPEAT_FOR_A_FIELD: f32 = 0.3;
    pub const REPEAT_FOR_A_NAMESAKE: f32 = 3.0;

    /// The share that a mutation keeps where the model has no doubt of the old text.
    pub const UNDOUBTED: f32 = 0.3;
    /// The power of how much likelier the model finds the new text. It sees only a word or two.
    pub const OPINION: f32 = 0.3;
    /// As a logarithm: beyond this it is no surer, and below that a mutation is not worth a test.
    pub const MOST_GAIN: f32 = 4.0;
    pub const HOPELESS_GAIN: f32 = -16.0;
    /// One with less than this share of the best one's weight waits for a later step.
    pub const SPREAD: f32 = 0.01;
}

/// Factors on an edit's weight, for what it does to the calls that the tests make.
pub mod sifting {
    /// It changes a call of a failing test, as a fix must.
    pub const CHANGES: f32 = 3.0;
    /// That call then gives what the failure says it should.
    pub const GIVES_THE_EXPECTED: f32 = 30.0;
    /// It changes none. It may still have an effect that is not seen, such as on a global.
    pub const CHANGES_NOTHING: f32 = 0.01;
    /// The same, where some calls could not be repeated.
    pub const CHANGES_NOTHING_SEEN: f32 = 0.3;
    /// It changes a call of a passing test, which may not look at the difference.
    pub const DISTURBS: f32 = 0.03;
    /// If a smaller share of the edits changes anything, the function's effect is not being seen.
    pub const BLIND: f32 = 0.03;
}

/// How often a fix adds a condition of each kind, and in which way.
pub mod conditions {
    pub const NONE: f32 = 1.0;
    pub const TRUTH: f32 = 0.9;
    pub const TYPE: f32 = 0.8;
    /// The share of that for a type that the function does not name.
    pub const UNNAMED_TYPE: f32 = 0.4;
    pub const SIGN: f32 = 0.3;
    pub const LENGTH: f32 = 0.08;
    /// With a constant that nothing uses or that the test names, and that fits all the same.
    pub const SPARE: f32 = 1.5;
    /// With a helper of the file that answers a question.
    pub const HELPER: f32 = 1.2;
    /// There is one for every two values, and some fit by chance.
    pub const RELATION: f32 = 0.05;
    /// The share for a value that the guarded code does not use, or a condition that the function has.
    pub const UNUSED: f32 = 0.2;

    /// The share for the case that a value is there, or not of a type.
    pub const USUAL: f32 = 0.5;
    /// The factor for a statement that the run points to.
    pub const LEAD: f32 = 2.0;

    /// Joined to an old condition.
    pub const JOINED: f32 = 0.8;
    /// Around a statement, or around the rest of its block.
    pub const AROUND: f32 = 0.4;
    /// Before a statement, with a body that leaves the function or the turn of the loop.
    pub const EARLY_EXIT: f32 = 0.2;
    /// The same, with the error or the value that the test spells out.
    pub const DEMANDED_EXIT: f32 = 0.8;
    /// Where no passing test comes, every condition fits.
    pub const UNCHECKED: f32 = 0.3;
    /// The factor for a condition that makes the tests pass when it is forced this way.
    pub const FORCED: f32 = 4.0;
}

/// Which signatures a prompt shows, next to 1 for a private helper that nothing calls, and that may
/// be just what the function lacks.
pub mod signatures {
    /// The model has seen it used, and only needs its parameters.
    pub const CALLED: f32 = 0.6;
    /// For each word of its name that the function has too, over the root of its length.
    pub const ALIKE: f32 = 0.7;
    /// Every line costs reading time. This lets in a name of two words that shares one.
    pub const WORTH_SHOWING: f32 = 0.45;
}

/// The cost of a patch that passes, next to the logarithm of its size. The cheapest is shown first.
pub mod ranking {
    /// For a pass that the model did not give as its answer. That one is seldom the smallest, and mostly the right one.
    pub const UNREASONED: f32 = 10.0;
    /// More than all else together: a patch with a warning or another fault ranks below every one without.
    pub const FAULT: f32 = 100.0;
    /// It only takes code out of action, or has a condition that no test needs. Some fixes do, so a few words decide no more.
    pub const HOLLOW: f32 = 3.0;
    /// A caller can make up for a fault, but a function seldom makes up for its caller without failing its own tests.
    pub const GOES_ROUND: f32 = 5.0;
    /// A person wrote those lines, for more inputs than the tests have. That outweighs their length.
    pub const RESTORED: f32 = 4.0;
    /// For each unit by which the model finds it likelier than the old code, as a logarithm.
    pub const NATURALNESS: f32 = 0.3;
    /// The prior only breaks ties.
    pub const PRIOR: f32 = 0.1;
}

/// What it takes for evidence to count.
pub mod assessment {
    /// Calls like the failing one that a patch must change too.
    pub const ENOUGH_MENDED: usize = 2;
    /// Calls near the failing one that a new guard must all stop, for that to count against it.
    pub const ENOUGH_STOPPED: usize = 8;
    /// The share of calls near the passing tests' that a fix may change. Half of them may have the bug too.
    pub const MOST_CHANGED: f32 = 0.75;
    /// A lighter mutation, such as swapping the operands of `+`, often changes nothing.
    pub const TELLING_SLIP: f32 = 0.3;
    /// The share of a pass's prior for a variation of it that passes too, and that nothing suggested.
    pub const VARIANT: f32 = 0.05;
}

/// Constants and tables as suspects.
pub mod data {
    /// The share that data has of the score of the function that reads it.
    pub const READ: f32 = 0.45;
    pub const READ_BY_THE_TEST: f32 = 0.1;
    /// One of its values is in the failure's message.
    pub const IN_THE_MESSAGE: f32 = 1.8;
}

/// The edits that a diagnosis guesses at. They are set by eye on the build half of the everyday benchmark.
pub mod diagnosis {
    /// The prior of the best guess, and the share that each later one has of the one before.
    pub const FIRST_GUESS: f32 = 1.0;
    pub const EACH_GUESS: f32 = 0.85;
    /// A value's prior falls by this for each step that it is further from what the failure says.
    pub const EACH_COST: f32 = 0.6;
    /// Beside the weights of the usual mutations: changed words, or changed lines, as they were.
    pub const WORD_BACK: f32 = 0.5;
    pub const LINES_BACK: f32 = 0.5;
    /// What a lost guard keeps of that for each statement that it is put further from its old place.
    pub const EACH_PLACE_FURTHER: f32 = 0.5;
    /// For each run of words that the file had, has lost, and gets back by the edit.
    pub const EACH_RUN_REGAINED: f32 = 1.8;
}

/// Fitting the search to the model's speed, in tokens a second.
pub mod pace {
    /// The rates between which the other weights hold as they stand. Below the first, prompts are half
    /// as long, and the ways that live on that rate get half their share. Above the second, twice.
    pub const USUAL_READING: (f32, f32) = (50.0, 400.0);
    pub const USUAL_WRITING: (f32, f32) = (8.0, 40.0);
    /// A little below this, SmolLM3-3B fixes no more in a minute than SmolLM2-1.7B on the same machine.
    pub const ENOUGH_READING: f64 = 60.0;
    /// The share of reading that is spent on multiplying by the weights.
    pub const MATRIX_SHARE: f64 = 0.9;
}
