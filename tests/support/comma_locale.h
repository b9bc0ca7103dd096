#ifndef SINTER_TESTS_COMMA_LOCALE_H
#define SINTER_TESTS_COMMA_LOCALE_H

/* Builds the Turkish locale in the scratch folder and moves the process into it. It has a decimal comma, and its
 * lower-case I is not i. Skips the test if it cannot be built, or fails it if SINTER_TEST_REQUIRE_LOCALE is set. */
void enter_comma_locale(void);

#endif
