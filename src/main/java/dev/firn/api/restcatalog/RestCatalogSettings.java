package dev.firn.api.restcatalog;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What engines may do through {@code /iceberg}.
 *
 * @param writable whether callers with the admin scope may create, change, rename and drop tables and namespaces
 */
@ConfigurationProperties("firn.rest-catalog")
record RestCatalogSettings(@DefaultValue("false") boolean writable) {}
