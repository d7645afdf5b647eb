package stillyou

import java.io.File
import java.time.Duration
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

class TlsTest {
    private fun trusting(vararg files: String) =
        MonitorSettings(
            url = "https://${System.getenv("TLS_ADDRESS")}",
            authoritiesPem = files.joinToString("") { File(it).readText() }.ifEmpty { null },
        )

    @Test
    fun `a server is reached if any of the given authorities vouches for it`() =
        scenario {
            val phone = Handset(trusting("theirs.pem", "ours.pem")).signIn()
            phone.swipe()
            assertEquals(Decision.ALLOW, phone.monitor.flush())
            assertEquals("1", phone.backend.samples("swipe", "length"))
        }

    @Test
    fun `it is refused by another authority and by the public ones, and the app learns why`() =
        scenario {
            for (settings in listOf(trusting("theirs.pem"), trusting())) {
                val phone = Handset(settings.copy(patience = Duration.ZERO))
                assertContains(assertFailsWith<MonitorException.Unavailable> { phone.signIn() }.reason, "certificate")
            }
        }
}
