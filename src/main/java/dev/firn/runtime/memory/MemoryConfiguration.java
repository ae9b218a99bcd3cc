package dev.firn.runtime.memory;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class MemoryConfiguration {
    @Bean
    MemoryBudget memoryBudget(Limits limits, MeterRegistry registry) {
        MemoryBudget budget = new MemoryBudget(limits.bufferBytes());
        Gauge.builder("firn.buffer.used", budget, MemoryBudget::usedBytes)
                .description("Memory held by bodies being read and batches waiting")
                .baseUnit("bytes")
                .register(registry);
        Gauge.builder("firn.buffer.capacity", budget, MemoryBudget::capacityBytes)
                .description("The size of the memory budget")
                .baseUnit("bytes")
                .register(registry);
        return budget;
    }
}
