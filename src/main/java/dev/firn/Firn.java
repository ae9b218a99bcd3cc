package dev.firn;

import dev.firn.concurrent.Ticker;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.context.properties.ConfigurationPropertiesScan;
import org.springframework.context.annotation.Bean;

/** Starts the service. */
@SpringBootApplication(proxyBeanMethods = false)
@ConfigurationPropertiesScan
public class Firn {
    public static void main(String[] args) {
        SpringApplication.run(Firn.class, args);
    }

    @Bean
    Ticker ticker() {
        return Ticker.SYSTEM;
    }
}
