package stillyou

import java.time.Instant
import java.util.UUID
import kotlin.test.assertEquals

/** The app's backend and its operator, for one new user. They reach the server through grpcurl. */
class Backend {
    private val user = "user-${UUID.randomUUID()}"
    private var session = ""
    private val ids get() = """"user_id": "$user", "session_id": "$session""""

    /** Starts a new session with a passkey, and returns its ticket. */
    fun signIn(unmonitored: Boolean = false): String {
        session = UUID.randomUUID().toString()
        val authentication = """{"time": "${Instant.now()}", "methods": ["hwk"]}"""
        val request = """{$ids, "authentication": $authentication, "unmonitored": $unmonitored}"""
        return call("BACKEND", "SessionService/Start", request, """.[0].ticket // """"")
    }

    fun signOut() = call("BACKEND", "SessionService/End", "{$ids}", ".")

    fun check(filter: String) = call("POLICY", "VerdictService/Check", "{$ids}", ".[0].verdict | $filter")

    /** How many swipes the server has scored. */
    fun swipesScored(): Int {
        val request = """{"reference": "${check(".reference")}"}"""
        val swipes = """[.[0].evidence[]? | select(.modality == "MODALITY_SWIPE")] | length"""
        return call("ADMIN", "AdminService/ExplainSession", request, swipes).toInt()
    }

    /** Applies a jq filter to the list of the user's stored samples of one modality. */
    fun samples(
        modality: String,
        filter: String,
    ): String {
        val contents = """map(.json | fromjson | select(.record == "samples" and .modality == "$modality").content)"""
        return call("ADMIN", "AdminService/ExportUser", """{"user_id": "$user"}""", "$contents | $filter")
    }

    private fun call(
        role: String,
        method: String,
        request: String,
        filter: String,
    ): String {
        val key = "authorization: Bearer ${System.getenv("${role}_KEY")}"
        val address = System.getenv("ADDRESS")
        val commands =
            listOf(
                ProcessBuilder("grpcurl", "-plaintext", "-H", key, "-d", request, address, "stillyou.v1.$method"),
                ProcessBuilder("jq", "--slurp", "--raw-output", "--compact-output", filter),
            )
        val processes = ProcessBuilder.startPipeline(commands.map { it.redirectError(ProcessBuilder.Redirect.INHERIT) })
        val answer = processes.last().inputReader().readText()
        assertEquals(listOf(0, 0), processes.map { it.waitFor() }, method)
        return answer.trim()
    }
}
