package dev.firn;

import dev.firn.runtime.concurrent.Ticker;
import java.util.Arrays;
import java.util.stream.Stream;
import org.springdoc.core.configuration.SpringDocKotlinConfiguration;
import org.springframework.amqp.rabbit.config.RabbitListenerConfigUtils;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.actuate.autoconfigure.audit.AuditAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.audit.AuditEventsEndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.exchanges.HttpExchangesEndpointAutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.boot.context.properties.ConfigurationPropertiesScan;
import org.springframework.boot.micrometer.observation.autoconfigure.ScheduledTasksObservationAutoConfiguration;
import org.springframework.boot.persistence.autoconfigure.PersistenceExceptionTranslationAutoConfiguration;
import org.springframework.boot.servlet.autoconfigure.actuate.web.exchanges.ServletHttpExchangesAutoConfiguration;
import org.springframework.boot.transaction.autoconfigure.TransactionAutoConfiguration;
import org.springframework.boot.transaction.autoconfigure.TransactionManagerCustomizationAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.config.KafkaListenerConfigUtils;
import org.springframework.validation.Validator;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Starts the service, or a {@link LoadCommand}. What is excluded comes with its libraries, is never used, and would slow the start. */
@SpringBootApplication(
        proxyBeanMethods = false,
        exclude = {
            SpringDocKotlinConfiguration.class,
            AopAutoConfiguration.class,
            AuditAutoConfiguration.class,
            AuditEventsEndpointAutoConfiguration.class,
            HttpExchangesEndpointAutoConfiguration.class,
            ServletHttpExchangesAutoConfiguration.class,
            ScheduledTasksObservationAutoConfiguration.class,
            TaskSchedulingAutoConfiguration.class,
            PersistenceExceptionTranslationAutoConfiguration.class,
            TransactionAutoConfiguration.class,
            TransactionManagerCustomizationAutoConfiguration.class
        })
@ConfigurationPropertiesScan
public class Firn {
    public static void main(String[] args) {
        if (args.length > 0 && args[0].equals(LoadCommand.NAME)) {
            System.exit(LoadCommand.run(Arrays.copyOfRange(args, 1, args.length), System.out));
        }
        SpringApplication.run(Firn.class, args);
    }

    /** Spring would search every class for Jackson mixins and every bean for listener methods, and Firn has neither. */
    @Bean
    static BeanDefinitionRegistryPostProcessor withoutUnusedScans() {
        return registry -> Stream.of(
                        AutoConfigurationPackages.class.getName(),
                        KafkaListenerConfigUtils.KAFKA_LISTENER_ANNOTATION_PROCESSOR_BEAN_NAME,
                        RabbitListenerConfigUtils.RABBIT_LISTENER_ANNOTATION_PROCESSOR_BEAN_NAME)
                .filter(registry::containsBeanDefinition)
                .forEach(registry::removeBeanDefinition);
    }

    /** Spring MVC would set up Hibernate Validator, which is on the class path only for springdoc. */
    @Bean
    WebMvcConfigurer withoutBeanValidation() {
        return new WebMvcConfigurer() {
            @Override
            public Validator getValidator() {
                return Validator.forInstanceOf(Object.class, (target, errors) -> {});
            }
        };
    }

    @Bean
    Ticker ticker() {
        return Ticker.SYSTEM;
    }
}
