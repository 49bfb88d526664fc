package aprt.adapters;

import aprt.Framework;
import aprt.Ids;
import java.util.Optional;
import java.util.function.Predicate;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** The JUnit Platform, with whichever engines the project has. */
public final class Junit5 implements Framework {
    @Override
    public void run(Class<?> type, Predicate<String> wanted, Listener listener) {
        PostDiscoveryFilter filter = test -> FilterResult.includedIf(method(test).filter(wanted).isPresent());
        LauncherFactory.create().execute(
                LauncherDiscoveryRequestBuilder.request()
                        .selectors(DiscoverySelectors.selectClass(type))
                        .filters(filter)
                        // The clock and the probes follow one test at a time.
                        .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
                        .build(),
                new Relay(type, listener));
    }

    private static Optional<String> method(TestDescriptor test) {
        return method(test.getSource()).or(() -> test.getParent().flatMap(Junit5::method));
    }

    private static Optional<String> method(Optional<TestSource> source) {
        return source.filter(MethodSource.class::isInstance).map(MethodSource.class::cast)
                .map(method -> Ids.of(method.getClassName(), method.getMethodName()));
    }

    private static final class Relay implements TestExecutionListener {
        private final Class<?> type;
        private final Listener listener;
        private TestPlan plan;

        Relay(Class<?> type, Listener listener) {
            this.type = type;
            this.listener = listener;
        }

        /** The outermost method, since a dynamic test may name any source. */
        private Optional<String> methodOf(TestIdentifier test) {
            return plan.getParent(test).flatMap(this::methodOf).or(() -> method(test.getSource()));
        }

        private String id(TestIdentifier test) {
            String owner = test.getSource().filter(ClassSource.class::isInstance)
                    .map(source -> ((ClassSource) source).getClassName()).orElse(type.getName());
            return methodOf(test).orElse(Ids.of(owner, null));
        }

        @Override
        public void testPlanExecutionStarted(TestPlan started) {
            plan = started;
        }

        @Override
        public void executionStarted(TestIdentifier test) {
            listener.started(id(test));
        }

        @Override
        public void executionSkipped(TestIdentifier test, String reason) {
            methodOf(test).ifPresent(id -> listener.finished(id, "skipped", null));
            plan.getChildren(test).forEach(child -> executionSkipped(child, reason));
        }

        @Override
        public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            if (result.getStatus() == TestExecutionResult.Status.FAILED) {
                listener.finished(id(test), "failed", result.getThrowable().orElseGet(AssertionError::new));
            } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
                executionSkipped(test, "");
            } else if (test.isTest()) {
                listener.finished(id(test), "passed", null);
            }
        }
    }
}
