package dev.firn.api.access;

import java.util.Map;
import org.springframework.boot.EnvironmentPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;

/**
 * Has a management port listen where the server does, unless it is given an address. Spring would listen on every address.
 * This cannot stand in application.yaml, as Spring refuses a management address without a port of its own.
 */
final class ManagementAddressDefault implements EnvironmentPostProcessor {
    @Override
    public void postProcessEnvironment(ConfigurableEnvironment environment, SpringApplication application) {
        String address = environment.getProperty("server.address");
        if (address != null && ManagementPortType.get(environment) == ManagementPortType.DIFFERENT) {
            environment
                    .getPropertySources()
                    .addLast(new MapPropertySource("managementAddress", Map.of("management.server.address", address)));
        }
    }
}
