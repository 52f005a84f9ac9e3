/** Real workers and a faulty network, for the tests of this module and of the engines' modules. */
package io.shuttle.testing;
