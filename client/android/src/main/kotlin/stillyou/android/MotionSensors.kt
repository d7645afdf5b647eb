package stillyou.android

import android.content.Context
import android.hardware.SensorEvent
import android.hardware.SensorEventListener
import android.hardware.SensorManager
import android.os.Handler
import stillyou.Monitor
import stillyou.Sensor
import android.hardware.Sensor as Hardware

/** 50 Hz, the rate at which the server reads gait. */
private const val PERIOD_US: Int = 20_000

private val SENSORS: Map<Int, Sensor> =
    mapOf(
        Hardware.TYPE_ACCELEROMETER to Sensor.ACCELEROMETER,
        Hardware.TYPE_GYROSCOPE to Sensor.GYROSCOPE,
        Hardware.TYPE_GRAVITY to Sensor.GRAVITY,
    )

/** Runs whichever of the sensors the phone has, on the thread of [handler]. */
internal class MotionSensors(
    context: Context,
    private val handler: Handler,
    private val monitor: Monitor,
) : SensorEventListener {
    private val manager: SensorManager = context.getSystemService(SensorManager::class.java)
    private var running: Boolean = false

    fun setRunning(wanted: Boolean) {
        if (wanted == running) return
        running = wanted
        if (!wanted) return manager.unregisterListener(this)
        for (type in SENSORS.keys) {
            manager.getDefaultSensor(type)?.let { manager.registerListener(this, it, PERIOD_US, handler) }
        }
    }

    override fun onSensorChanged(event: SensorEvent) {
        val (x, y, z) = event.values
        SENSORS[event.sensor.type]?.let { monitor.recordMotion(it, event.timestamp / 1000, x, y, z) }
    }

    override fun onAccuracyChanged(
        sensor: Hardware?,
        accuracy: Int,
    ) = Unit
}
