package dev.firn.bench;

/** How fast one process stores rows, in thousands. CPU time is the whole process's, user and system. */
final class Rates {
    final Samples perCpuSecond = new Samples();
    final Samples perSecond = new Samples();
    final Samples busyCores = new Samples();
    final Samples generatorCores = new Samples();
    final Samples compilerPercent = new Samples();

    void measure(Child process, long rows, Run.Step work) throws Exception {
        double cpuBefore = process.cpuMillis();
        double compilerBefore = process.compilerMillis();
        double ownBefore = Child.cpuMillis(ProcessHandle.current());
        double wall = Run.millis(work);
        double cpu = process.cpuMillis() - cpuBefore;
        perCpuSecond.add(rows / cpu);
        perSecond.add(rows / wall);
        busyCores.add(cpu / wall);
        compilerPercent.add(100 * (process.compilerMillis() - compilerBefore) / cpu);
        generatorCores.add((Child.cpuMillis(ProcessHandle.current()) - ownBefore) / wall);
    }
}
